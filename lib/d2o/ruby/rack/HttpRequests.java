package d2o.ruby.rack;

import static org.jruby.api.Convert.asSymbol;
import static org.jruby.api.Error.argumentError;

import d2o.cache.policy.Sharing;
import d2o.client.ClientOptions;
import d2o.client.LengthMeasuringFetcher;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.trace.CurrentSpan;
import d2o.http.Authority;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.ruby.cache.CacheLibrary;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.MemoryAccount;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.upstream.UpstreamLibrary;
import io.netty.util.AsciiString;
import java.time.Duration;
import java.util.function.Supplier;
import org.jruby.RubyHash;
import org.jruby.RubyNumeric;
import org.jruby.RubyString;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.Visibility;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** {@code Kernel#http_request}, on the same client as the reverse proxy. */
public final class HttpRequests {
    /** Finds what fetches a URL. In a spec, a stub does. */
    public interface Fetchers {
        Fetcher to(Url url, ClientOptions options, @Nullable String hashKey);
    }

    private HttpRequests() {}

    @JRubyMethod(name = "http_request", required = 1, optional = 1, module = true, visibility = Visibility.PRIVATE)
    public static IRubyObject httpRequest(ThreadContext context, IRubyObject self, IRubyObject[] args) {
        return start(context, args, UpstreamLibrary.upstreamsOf(context)::fetcher);
    }

    public static PendingRequest start(ThreadContext context, IRubyObject[] args, Fetchers fetchers) {
        RackBridge bridge = RackBridge.of(context);
        Url url = UpstreamLibrary.parseUrl(context, args[0]);
        RubyHash options =
                args.length < 2 || args[1].isNil() ? RubyHash.newSmallHash(context.runtime) : args[1].convertToHash();
        String method = method(context, option(context, options, "method"));
        Headers headers = headers(context, option(context, options, "headers"));
        String authority = authority(context, option(context, options, "authority"), url);
        ClientOptions clientOptions = withTimeout(context, bridge.clientOptions, option(context, options, "timeout"));
        IRubyObject key = option(context, options, "hash_key");
        String hashKey = key.isNil() ? null : RubyStrings.octets(key);
        Fetcher found = UpstreamLibrary.checkingArguments(context, () -> fetchers.to(url, clientOptions, hashKey));
        Job job = Job.current(context);
        Fetcher direct = job == null ? found : CurrentSpan.around(job.span(), found, url);
        Fetcher fetcher = option(context, options, "cache").isTrue()
                ? CacheLibrary.cacheOf(context).around(url, direct, Sharing.STANDARD, true)
                : direct;
        IRubyObject content = option(context, options, "body");
        Supplier<Body> body = body(context, content, headers);

        Loop loop = Waits.loop(context);
        FetchedResponse fetched = new FetchedResponse(loop, job, method.equals("HEAD"));
        if (content instanceof RackInput input) input.sentWith(fetched);
        Waits.post(context, loop, () -> {
            Request request = Request.of(method, url, headers, body.get()).withAuthority(authority);
            fetched.start(new LengthMeasuringFetcher(fetcher, _ -> {}), request);
        });
        return new PendingRequest(
                bridge.httpRequestClass, bridge.httpStreamClass, fetched, "http_request to " + url.origin(), "\n");
    }

    static Url parseUrl(ThreadContext context, IRubyObject url) {
        return UpstreamLibrary.checkingArguments(context, () -> Url.parse(RubyStrings.octets(url)));
    }

    /** A String or anything with {@code read}. Our own input is streamed, and brings its content type. */
    static Supplier<Body> body(ThreadContext context, IRubyObject body, Headers headers) {
        if (body.isNil()) return () -> Body.EMPTY;
        if (body instanceof RackInput input) {
            String type = input.contentType();
            if (type != null && !headers.contains("content-type")) headers.add("content-type", type);
            return input.lendRest(context);
        }
        if (!(body instanceof RubyString) && !body.respondsTo("read")) {
            throw argumentError(
                    context, "body must be a String or respond to read, got " + RackHeaders.typeOf(context, body));
        }
        IRubyObject content = body instanceof RubyString ? body : body.callMethod(context, "read");
        byte[] bytes = content.asString().getBytes();
        MemoryAccount.charge(context, bytes, "the body for http_request");
        return () -> bytes.length == 0 ? Body.EMPTY : Body.of(bytes);
    }

    static String method(ThreadContext context, IRubyObject method) {
        if (method.isNil()) return "GET";
        String name = RubyStrings.octets(method);
        if (!Headers.isValidName(name)) throw argumentError(context, "invalid method " + method.inspect(context));
        return name;
    }

    private static IRubyObject option(ThreadContext context, RubyHash options, String name) {
        IRubyObject value = options.isEmpty() ? null : options.fastARef(asSymbol(context, name));
        return value == null ? context.nil : value;
    }

    private static Headers headers(ThreadContext context, IRubyObject source) {
        Headers headers = new Headers();
        if (source.isNil()) return headers;
        RackHeaders.eachPair(context, source, (name, value) -> {
            if (RackHeaders.isToBeSent(value)) RackHeaders.add(context, headers, headerName(context, name), value);
        });
        boolean wantsTrailers = headers.hasToken("te", "trailers");
        headers.removeHopByHop()
                .remove("host")
                .remove("content-length")
                .remove("expect")
                .remove("proxy-authorization");
        return wantsTrailers ? headers.add("te", "trailers") : headers;
    }

    /** Undoes what env did to a name. */
    private static CharSequence headerName(ThreadContext context, IRubyObject given) {
        AsciiString name = RackHeaders.copy(given);
        if (!name.equals(name.toUpperCase())) return name;
        AsciiString hyphenated = name.replace('_', '-').toLowerCase();
        boolean envKey = name.startsWith("HTTP_") && !wasSentByClient(context, hyphenated);
        return envKey ? hyphenated.subSequence("HTTP_".length()) : hyphenated;
    }

    /** Otherwise {@code Http-X-Role}, once a script has stripped its key, would pass for {@code X-Role}. */
    private static boolean wasSentByClient(ThreadContext context, CharSequence name) {
        Job job = Job.current(context);
        Exchange exchange = job == null ? null : job.exchange();
        return exchange != null && exchange.originalRequest().headers().contains(name);
    }

    private static String authority(ThreadContext context, IRubyObject given, Url url) {
        if (given.isNil())
            return url.authority().unixPath() == null ? url.authority().toString() : "localhost";
        String authority = RubyStrings.octets(given);
        if (Authority.parse(authority) == null)
            throw argumentError(context, "invalid authority " + given.inspect(context));
        return authority;
    }

    private static ClientOptions withTimeout(ThreadContext context, ClientOptions options, IRubyObject timeout) {
        if (timeout.isNil()) return options;
        double seconds = timeout instanceof RubyNumeric number ? number.asDouble(context) : 0;
        if (!(seconds > 0)) {
            throw argumentError(
                    context, "timeout must be a positive number of seconds, got " + timeout.inspect(context));
        }
        return options.withTimeout(Duration.ofNanos((long) (Math.min(seconds, 1e9) * 1e9)));
    }
}
