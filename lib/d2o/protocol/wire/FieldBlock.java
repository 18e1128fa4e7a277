package d2o.protocol.wire;

import d2o.http.Body;
import d2o.http.Headers;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The head or the trailers of a request on HTTP/2 or HTTP/3, checked and sorted field by field as they are decoded
 * (RFC 9113, 8.2 and 8.3; RFC 9114, 4.2 and 4.3).
 */
public final class FieldBlock {
    private static final boolean[] NAME_BYTES = new boolean[256];

    static {
        for (char c = 0; c < NAME_BYTES.length; c++) {
            NAME_BYTES[c] = Headers.isValidName(String.valueOf(c)) && !AsciiString.isUpperCase(c);
        }
    }

    /** Without the pseudo-headers, {@code host} and {@code content-length}. */
    final Headers headers = new Headers();

    @Nullable
    AsciiString method;

    @Nullable
    AsciiString scheme;

    @Nullable
    AsciiString authority;

    @Nullable
    AsciiString path;

    @Nullable
    AsciiString host;

    /** Why a block that the protocol lets pass gets 400 all the same. */
    @Nullable
    String refusal;

    private @Nullable String defect;
    private long contentLength = Body.UNKNOWN_LENGTH;
    private boolean pastPseudoHeaders;
    private boolean tooLarge;

    public static FieldBlock of(Iterable<Map.Entry<CharSequence, CharSequence>> fields) {
        FieldBlock block = new FieldBlock();
        for (var field : fields) block.add(AsciiString.of(field.getKey()), AsciiString.of(field.getValue()));
        return block;
    }

    public void add(AsciiString name, AsciiString value) {
        // HPACK and QPACK can carry any byte, and a line break would split the request when it goes on as HTTP/1.
        if (!Headers.isValidValue(value)) defect = "invalid header field";
        switch (name.toString()) {
            case ":method" -> method = pseudoHeader(method, value);
            case ":scheme" -> scheme = pseudoHeader(scheme, value);
            case ":authority" -> authority = pseudoHeader(authority, value);
            case ":path" -> path = pseudoHeader(path, value);
            default -> addRegular(name, value);
        }
    }

    /** The decoder has left fields out, since there were too many bytes of them. */
    public void markTooLarge() {
        tooLarge = true;
    }

    public boolean isTooLarge() {
        return tooLarge;
    }

    /** {@link Body#UNKNOWN_LENGTH} if none is stated. */
    public long contentLength() {
        return contentLength;
    }

    /** What makes it malformed as the head of a request; null if nothing does. */
    public @Nullable String defectAsHead() {
        if (defect != null) return defect;
        if (method == null) return "no :method";
        if (isConnect()) return authority == null ? "no :authority" : null;
        return path == null || scheme == null ? "no :path or no :scheme" : null;
    }

    /** What makes it malformed as trailers; null if nothing does. */
    public @Nullable String defectAsTrailers() {
        boolean hasPseudoHeader = method != null || scheme != null || authority != null || path != null;
        return hasPseudoHeader ? "a pseudo-header among the trailers" : defect;
    }

    boolean isConnect() {
        return method != null && method.toString().equals("CONNECT");
    }

    private AsciiString pseudoHeader(@Nullable AsciiString earlier, AsciiString value) {
        if (earlier != null || pastPseudoHeaders || value.isEmpty())
            defect = "a pseudo-header is out of place or empty";
        return value;
    }

    private void addRegular(AsciiString name, AsciiString value) {
        pastPseudoHeaders = true;
        if (!isValidName(name)) defect = "invalid header field";
        // HTTP/1 drops it, so a backend would see another value than we did (RFC 9113, 8.2.1).
        char last = value.isEmpty() ? 0 : value.charAt(value.length() - 1);
        if (last == ' ' || last == '\t') refusal = "a header field ends in white space";
        switch (name.toString()) {
            case "connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade" ->
                defect = "a header field of HTTP/1";
            case "te" -> {
                if (!value.contentEqualsIgnoreCase("trailers")) defect = "te may only ask for trailers";
                headers.add(name, value);
            }
            case "host" -> {
                if (host != null && !Headers.same(host, value)) refusal = "more than one host";
                host = value;
            }
            case "content-length" -> addContentLength(value);
            default -> headers.add(name, value);
        }
    }

    private void addContentLength(AsciiString value) {
        try {
            long length = HttpUtil.normalizeAndGetContentLength(List.of(value), false, true);
            if (contentLength != Body.UNKNOWN_LENGTH && contentLength != length)
                defect = "more than one content-length";
            contentLength = length;
        } catch (IllegalArgumentException _) {
            defect = "invalid content-length";
        }
    }

    private static boolean isValidName(AsciiString name) {
        byte[] bytes = name.array();
        boolean valid = !name.isEmpty();
        for (int i = name.arrayOffset(), end = i + name.length(); i < end; i++) valid &= NAME_BYTES[bytes[i] & 0xff];
        return valid;
    }
}
