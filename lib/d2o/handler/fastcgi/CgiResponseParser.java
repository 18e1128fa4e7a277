package d2o.handler.fastcgi;

import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_LENGTH;

import d2o.http.Body;
import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import java.net.ProtocolException;
import java.util.regex.Pattern;

/** Turns the head of an application's response into a status, a length and HTTP's header fields. */
final class CgiResponseParser {
    private static final Pattern STATUS = Pattern.compile("[2-9]\\d\\d(\\s.*)?", Pattern.DOTALL);
    private static final Pattern LENGTH = Pattern.compile("\\d{1,18}");

    private final Headers headers = new Headers();
    private final CgiHead head = new CgiHead();
    private int status = 200;
    private long contentLength = Body.UNKNOWN_LENGTH;

    /** Consumes what belongs to the head, and says whether that is now complete. */
    boolean read(ByteBuf content) throws ProtocolException {
        while (content.isReadable()) {
            if (!head.read(content.readByte())) continue;
            for (CgiHead.Field field : head.fields()) add(field);
            if (head.redirect() != null) status = 302;
            return true;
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

    private void add(CgiHead.Field field) throws ProtocolException {
        String name = field.name();
        String value = field.value();
        if (!Headers.isValidValue(value)) throw malformed(field);
        if (Headers.same(name, "status")) {
            if (!STATUS.matcher(value).matches()) throw malformed(field);
            status = Integer.parseInt(value, 0, 3, 10);
        } else if (Headers.same(name, CONTENT_LENGTH)) {
            if (!LENGTH.matcher(value).matches()) throw malformed(field);
            if (contentLength >= 0 && contentLength != Long.parseLong(value)) throw malformed(field);
            contentLength = Long.parseLong(value);
        } else {
            headers.add(name, value);
        }
    }

    private static ProtocolException malformed(CgiHead.Field field) {
        return new CgiHead.MalformedHeader(field.toString());
    }
}
