package d2o.protocol.wire;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Version;
import io.netty.handler.codec.http.HttpHeaderNames;
import org.jspecify.annotations.Nullable;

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
     * @throws Failure if the block is malformed, or there is no room for it
     */
    public Request request(FieldBlock block) {
        check(block, block.defectAsHead());
        Headers headers = block.headers.joinLines(HttpHeaderNames.COOKIE);
        RequestRules.checkFieldCount(headers.size());
        String method = method(block);
        if (method == null) throw RequestRules.malformed("invalid :method");
        Target target = target(method, block);
        Request request = new Request(method, scheme, authority(block), target, version, headers, Body.EMPTY);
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
    public Request unreadable(FieldBlock block) {
        return rules.unreadable(requireNonNullElse(method(block), "-"), version);
    }

    /** @throws Failure if the block is malformed */
    public static Headers trailers(FieldBlock block) {
        check(block, block.defectAsTrailers());
        RequestRules.checkFieldCount(block.headers.size());
        return block.headers.removeIf(name -> !FieldNames.isAllowedTrailer(name));
    }

    private static void check(FieldBlock block, @Nullable String defect) {
        if (block.isTooLarge()) throw Failure.client(431, "the header fields are too large");
        if (defect != null) throw RequestRules.malformed(defect);
        if (block.refusal != null) throw RequestRules.malformed(block.refusal);
    }

    private static @Nullable String method(FieldBlock block) {
        return block.method != null && Headers.isValidName(block.method) ? block.method.toString() : null;
    }

    private String authority(FieldBlock block) {
        if (block.authority == null) return block.host == null ? "" : rules.authority(block.host);
        if (block.host != null && !isSameHost(block.authority, block.host)) {
            throw RequestRules.malformed("more than one host");
        }
        return rules.authority(block.authority.toString());
    }

    /** Both are normalised before they are compared (RFC 9113, 8.3.1). */
    private boolean isSameHost(CharSequence authority, CharSequence host) {
        if (Headers.same(authority, host)) return true;
        String port = scheme.equals("https") ? ":443" : ":80";
        return Headers.same(authority + port, host) || Headers.same(authority, host + port);
    }

    private static Target target(String method, FieldBlock block) {
        if (!block.isConnect())
            return RequestRules.target(method, requireNonNull(block.path).toString());
        if (block.path != null || block.scheme != null)
            throw RequestRules.malformed("CONNECT takes only an :authority");
        return Target.of("");
    }
}
