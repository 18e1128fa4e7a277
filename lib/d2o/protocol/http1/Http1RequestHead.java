package d2o.protocol.http1;

import d2o.codec.ParsedFields;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;
import d2o.http.Version;
import d2o.protocol.wire.RequestRules;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpMessageDecoderResult;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import org.jspecify.annotations.Nullable;

/**
 * A parsed head that has passed the checks of RFC 9112.
 *
 * @param request still without its body
 * @param bodyLength {@link Body#UNKNOWN_LENGTH} if the body is chunked
 * @param persistent whether the client wants to keep the connection
 * @param upgradable whether the client offers to go on in another protocol
 * @param size in bytes, without line ends
 */
record Http1RequestHead(Request request, long bodyLength, boolean persistent, boolean upgradable, int size) {
    /** @throws Failure if the head is malformed */
    static Http1RequestHead of(HttpRequest message, String scheme, RequestRules rules) {
        if (!(message.decoderResult() instanceof HttpMessageDecoderResult sizes)) {
            throw parseFailure(message.decoderResult().cause());
        }
        if (sizes.totalSize() > RequestRules.MAX_HEAD_BYTES) throw tooLong();
        Version version = version(message.protocolVersion());
        Headers headers = ParsedFields.of(message);
        CharSequence host = headers.sole("host");
        if (host == null && headers.contains("host")) throw RequestRules.malformed("more than one host");
        long length = bodyLength(headers, version);
        headers.remove("host").remove("content-length").remove("transfer-encoding");
        if (host == null && version == Version.HTTP_1_1) throw RequestRules.malformed("no host header");

        String method = message.method().name();
        String authority = rules.authority(host == null ? "" : host);
        String uri = message.uri();
        Target target;
        if (method.equals("CONNECT")) {
            authority = rules.authority(uri);
            target = Target.of("");
        } else if (uri.startsWith("/") || uri.equals("*")) {
            target = RequestRules.target(method, uri);
        } else {
            Url url = absolute(uri);
            authority = rules.authority(url.authority().toString());
            target = Target.of(url.target());
        }

        boolean persistent = version == Version.HTTP_1_1
                ? !headers.hasToken("connection", "close")
                : headers.hasToken("connection", "keep-alive");
        boolean upgrade =
                version == Version.HTTP_1_1 && headers.contains("upgrade") && headers.hasToken("connection", "upgrade");
        return new Http1RequestHead(
                new Request(method, scheme, authority, target, version, headers, Body.EMPTY),
                length,
                persistent,
                length == 0 && (upgrade || method.equals("CONNECT")),
                sizes.totalSize());
    }

    /** Stands for a head that {@link #of} refused. */
    static Http1RequestHead unreadable(HttpRequest message, RequestRules rules) {
        String method =
                message instanceof FullHttpRequest ? "-" : message.method().name();
        return new Http1RequestHead(rules.unreadable(method, Version.HTTP_1_1), 0, false, false, 0);
    }

    private static long bodyLength(Headers headers, Version version) {
        // The parser has checked it, and left only one.
        String stated = headers.get("content-length");
        if (!headers.contains("transfer-encoding")) return stated == null ? 0 : Long.parseLong(stated);
        CharSequence coding = headers.sole("transfer-encoding");
        boolean chunked = coding != null && Headers.same(coding, "chunked");
        if (!chunked || stated != null || version == Version.HTTP_1_0) throw ambiguousLength();
        return Body.UNKNOWN_LENGTH;
    }

    private static Version version(HttpVersion version) {
        if (version.majorVersion() != 1) throw RequestRules.malformed("unsupported HTTP version");
        return version.minorVersion() == 0 ? Version.HTTP_1_0 : Version.HTTP_1_1;
    }

    private static Url absolute(String uri) {
        if (uri.contains("#")) throw RequestRules.malformed("the target holds a fragment");
        try {
            return Url.parse(uri);
        } catch (IllegalArgumentException _) {
            throw RequestRules.malformed("the target is neither a path nor an http URL");
        }
    }

    private static Failure parseFailure(@Nullable Throwable cause) {
        if (cause instanceof Failure failure) return failure;
        return cause instanceof TooLongFrameException ? tooLong() : RequestRules.malformed("malformed head");
    }

    private static Failure tooLong() {
        return RequestRules.malformed("the head is larger than " + RequestRules.MAX_HEAD_BYTES + " bytes");
    }

    private static Failure ambiguousLength() {
        return RequestRules.malformed("the body's length is ambiguous");
    }
}
