package d2o.handler.fastcgi;

import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_LENGTH;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Octets;
import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;
import java.util.regex.Pattern;

/** Reads the header lines of a CGI response (RFC 3875, 6.3) as they arrive. */
final class CgiResponseParser {
    private static final int MAX_BYTES = 256 * 1024;
    private static final int MAX_QUOTED_CHARS = 80;
    private static final Pattern STATUS = Pattern.compile("[2-9]\\d\\d(\\s.*)?", Pattern.DOTALL);
    private static final Pattern LENGTH = Pattern.compile("\\d{1,18}");

    private final Headers headers = new Headers();
    private final StringBuilder line = new StringBuilder();
    private int bytes;
    private int status = 200;
    private long contentLength = Body.UNKNOWN_LENGTH;

    /** Consumes what belongs to the head, and says whether that is now complete. */
    boolean read(ByteBuf content) throws ProtocolException {
        while (content.isReadable()) {
            int before = content.bytesBefore((byte) '\n');
            int length = before < 0 ? content.readableBytes() : before + 1;
            bytes += length;
            if (bytes > MAX_BYTES) throw new ProtocolException("its headers exceed " + MAX_BYTES + " bytes");
            line.append(content.readCharSequence(length, ISO_8859_1));
            if (before < 0) break;
            String text = line.toString().stripTrailing();
            line.setLength(0);
            if (text.isEmpty()) return true;
            add(text);
        }
        return false;
    }

    int status() {
        return status;
    }

    Headers headers() {
        return headers;
    }

    long contentLength() {
        return contentLength;
    }

    private void add(String text) throws ProtocolException {
        int colon = text.indexOf(':');
        String name = text.substring(0, Math.max(0, colon));
        String value = text.substring(colon + 1).strip();
        if (!Headers.isValidName(name) || !Headers.isValidValue(value)) throw malformed(text);
        if (Headers.same(name, "status")) {
            if (!STATUS.matcher(value).matches()) throw malformed(text);
            status = Integer.parseInt(value, 0, 3, 10);
        } else if (Headers.same(name, CONTENT_LENGTH)) {
            if (!LENGTH.matcher(value).matches()) throw malformed(text);
            if (contentLength >= 0 && contentLength != Long.parseLong(value)) throw malformed(text);
            contentLength = Long.parseLong(value);
        } else {
            headers.add(name, value);
        }
    }

    private static ProtocolException malformed(String text) {
        String quoted = Octets.toText(text.substring(0, Math.min(text.length(), MAX_QUOTED_CHARS)));
        return new ProtocolException("malformed header \"" + quoted + "\"");
    }
}
