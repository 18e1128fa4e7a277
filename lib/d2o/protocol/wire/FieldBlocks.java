package d2o.protocol.wire;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Version;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http2.Http2Headers.PseudoHeaderName;
import java.util.Map;

/** Reads the header blocks of HTTP/2 and HTTP/3 into the request model, for one connection. */
public final class FieldBlocks {
    private static final int USUAL_HEAD_BYTES = 16 * 1024;
    private static final int MAX_HELD_BYTES = 4 << 20;

    private final String scheme;
    private final Version version;
    private final RequestRules rules;

    /** Of the open requests' heads that are larger than usual. Compressed, one of 400 KB can cost a client 100 bytes. */
    private int heldBytes;

    public FieldBlocks(String scheme, Version version, RequestRules rules) {
        this.scheme = scheme;
        this.version = version;
        this.rules = rules;
    }

    /**
     * The request that a header block describes, still without its body. Its scheme is the connection's, whatever the
     * client claims.
     *
     * @throws Failure if the block is malformed (RFC 9113, 8.2 and 8.3; RFC 9114, 4.2 and 4.3), or there is no room for it
     */
    public Request request(io.netty.handler.codec.Headers<CharSequence, CharSequence, ?> block) {
        Headers headers = new Headers();
        CharSequence authority = block.get(PseudoHeaderName.AUTHORITY.value());
        for (Map.Entry<CharSequence, CharSequence> field : block) {
            CharSequence name = field.getKey();
            CharSequence value = field.getValue();
            if (PseudoHeaderName.hasPseudoHeaderFormat(name)) continue;
            check(name, value);
            if (Headers.same(name, HttpHeaderNames.HOST)) {
                if (authority == null) authority = value;
                else if (!isSameHost(authority, value)) throw RequestRules.malformed("more than one host");
            } else if (!Headers.same(name, HttpHeaderNames.CONTENT_LENGTH)) {
                headers.add(name, value);
            }
        }
        headers.joinLines(HttpHeaderNames.COOKIE);
        RequestRules.checkFieldCount(headers.size());

        CharSequence method = block.get(PseudoHeaderName.METHOD.value());
        if (method == null || !Headers.isValidName(method)) throw RequestRules.malformed("invalid :method");
        Target target = target(method.toString(), block);
        String host = rules.authority(authority == null ? "" : authority);
        Request request = new Request(method.toString(), scheme, host, target, version, headers, Body.EMPTY);
        if (heldBytes > MAX_HELD_BYTES && request.headBytes() > USUAL_HEAD_BYTES) {
            throw Failure.client(431, "too many requests with large heads are open");
        }
        return request;
    }

    /** Counts the request's head against the connection until the exchange ends. */
    public void hold(Exchange exchange) {
        int bytes = exchange.originalRequest().headBytes();
        if (bytes <= USUAL_HEAD_BYTES) return;
        heldBytes += bytes;
        exchange.onEnd(() -> heldBytes -= bytes);
    }

    /** Stands for a block that {@link #request} refused. */
    public Request unreadable(io.netty.handler.codec.Headers<CharSequence, CharSequence, ?> block) {
        CharSequence method = block.get(PseudoHeaderName.METHOD.value());
        return rules.unreadable(method != null && Headers.isValidName(method) ? method.toString() : "-", version);
    }

    /** @throws Failure if the block is malformed */
    public static Headers trailers(io.netty.handler.codec.Headers<CharSequence, CharSequence, ?> block) {
        RequestRules.checkFieldCount(block.size());
        Headers trailers = new Headers();
        for (Map.Entry<CharSequence, CharSequence> field : block) {
            check(field.getKey(), field.getValue());
            if (FieldNames.isAllowedTrailer(field.getKey())) trailers.add(field.getKey(), field.getValue());
        }
        return trailers;
    }

    /** Both are normalised before they are compared (RFC 9113, 8.3.1). */
    private boolean isSameHost(CharSequence authority, CharSequence host) {
        if (Headers.same(authority, host)) return true;
        String port = scheme.equals("https") ? ":443" : ":80";
        return Headers.same(authority + port, host) || Headers.same(authority, host + port);
    }

    private static Target target(String method, io.netty.handler.codec.Headers<CharSequence, CharSequence, ?> block) {
        CharSequence path = block.get(PseudoHeaderName.PATH.value());
        boolean hasScheme = block.contains(PseudoHeaderName.SCHEME.value());
        if (!method.equals("CONNECT")) {
            if (path == null || !hasScheme) throw RequestRules.malformed("no :path or no :scheme");
            return RequestRules.target(method, path.toString());
        }
        if (path != null || hasScheme || !block.contains(PseudoHeaderName.AUTHORITY.value())) {
            throw RequestRules.malformed("CONNECT takes only an :authority");
        }
        return Target.of("");
    }

    /** HPACK and QPACK can carry any byte, and a line break would split the request when it goes on as HTTP/1. */
    private static void check(CharSequence name, CharSequence value) {
        if (!Headers.isValidName(name) || !Headers.isValidValue(value)) {
            throw RequestRules.malformed("invalid header field");
        }
        // HTTP/1 drops it, so a backend would see another value than we did (RFC 9113, 8.2.1).
        char last = value.isEmpty() ? 0 : value.charAt(value.length() - 1);
        if (last == ' ' || last == '\t') throw RequestRules.malformed("a header field ends in white space");
    }
}
