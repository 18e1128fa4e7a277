package d2o.ruby.rack;

import static org.jruby.api.Error.argumentError;

import d2o.cache.key.CacheOverride;
import d2o.core.Exchange;
import d2o.core.attachment.ProxyOverride;
import d2o.http.Headers;
import d2o.http.Url;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.upstream.UpstreamLibrary;
import io.netty.util.AsciiString;
import java.util.Locale;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** The {@code x-fallthru-*} headers of a script's response. They speak to the next handler, and never reach the client. */
final class Fallthrough {
    private static final String PREFIX = "x-fallthru-";
    private static final String VARIABLE = PREFIX + "set-";
    private static final String PROXY_URL = PREFIX + "proxy-url";
    private static final String PROXY_HEADER = PREFIX + "proxy-header-";
    private static final String HASH_KEY = PREFIX + "proxy-hash-key";
    private static final String CACHE = PREFIX + "cache-";

    private final Headers variables = new Headers();
    private final Headers proxyHeaders = new Headers();
    private @Nullable Url proxyUrl;
    private @Nullable String hashKey;
    private CacheOverride cache = CacheOverride.NONE;

    static boolean isInstruction(AsciiString name) {
        return name.startsWith(PREFIX);
    }

    /** Called on the Fiber. */
    void add(ThreadContext context, AsciiString name, IRubyObject value) {
        if (name.startsWith(VARIABLE)) {
            String variable =
                    name.toString(VARIABLE.length()).toUpperCase(Locale.ROOT).replace('-', '_');
            variables.add(variable, RubyStrings.octets(value));
        } else if (name.startsWith(PROXY_HEADER)) {
            RackHeaders.add(context, proxyHeaders, name.subSequence(PROXY_HEADER.length()), value);
        } else if (name.contentEquals(PROXY_URL)) {
            proxyUrl = UpstreamLibrary.parseUrl(context, value);
        } else if (name.contentEquals(HASH_KEY)) {
            hashKey = RubyStrings.octets(value);
        } else if (name.startsWith(CACHE)) {
            try {
                cache = cache.and(CacheOverride.parse(name.toString(CACHE.length()), RubyStrings.octets(value)));
            } catch (IllegalArgumentException e) {
                throw argumentError(context, name + ": " + e.getMessage());
            }
        } else {
            throw argumentError(
                    context,
                    "unknown header %s; expected %s*, %s, %s, %s* or %s*"
                            .formatted(name, VARIABLE, PROXY_URL, HASH_KEY, PROXY_HEADER, CACHE));
        }
    }

    /** Called on the loop, whatever the status. */
    void setVariables(Exchange exchange) {
        variables.forEach((name, value) -> exchange.setVariable(name.toString(), value.toString()));
    }

    /** Called on the loop for a 399. Several scripts in one chain add to what the earlier ones asked for. */
    void instructNextHandlers(Exchange exchange) {
        if (!cache.equals(CacheOverride.NONE)) cache.attachTo(exchange);
        if (proxyUrl == null && hashKey == null && proxyHeaders.isEmpty()) return;
        ProxyOverride earlier = exchange.attachment(ProxyOverride.class);
        if (earlier == null) {
            exchange.attach(new ProxyOverride(proxyUrl, proxyHeaders, hashKey));
            return;
        }
        Headers merged =
                earlier.headers().copy().removeIf(proxyHeaders::contains).addAll(proxyHeaders);
        exchange.attach(new ProxyOverride(
                proxyUrl == null ? earlier.backend() : proxyUrl,
                merged,
                hashKey == null ? earlier.hashKey() : hashKey));
    }
}
