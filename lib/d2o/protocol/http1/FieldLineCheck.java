package d2o.protocol.http1;

import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ByteProcessor;
import org.jspecify.annotations.Nullable;

/**
 * Looks ahead of the parser for field lines that it would accept and we do not.
 *
 * <ul>
 *   <li>A field that goes on in the next line (RFC 9112, 5.2). Netty would join the lines, copying the whole value for
 *       each: one head can cost the loop many seconds.
 *   <li>A lone LF among trailers. They decide where a chunked body ends, on which a proxy in front must agree with us.
 * </ul>
 */
final class FieldLineCheck {
    private enum Place {
        BEFORE_REQUEST,
        HEAD,
        BODY,
        TRAILERS
    }

    private Place place = Place.BEFORE_REQUEST;

    /** What is wrong with the head or the trailers that the parser is about to read, or null. Borrows {@code bytes}. */
    @Nullable
    String findFault(ByteBuf bytes) {
        if (place == Place.BODY) return null;
        int line = bytes.readerIndex();
        if (place == Place.BEFORE_REQUEST) {
            line = bytes.forEachByte(ByteProcessor.FIND_NON_CRLF);
            if (line < 0) return null;
            place = Place.HEAD;
        }
        while (line < bytes.writerIndex()) {
            byte first = bytes.getByte(line);
            if (first == ' ' || first == '\t') return "a line starts with white space";
            int lineFeed = bytes.indexOf(line, bytes.writerIndex(), (byte) '\n');
            if (lineFeed < 0) break;
            if (place == Place.TRAILERS && (lineFeed == line || bytes.getByte(lineFeed - 1) != '\r')) {
                return "a line of a chunked body ends without CR";
            }
            if (lineFeed == line || (lineFeed == line + 1 && first == '\r')) break;
            line = lineFeed + 1;
        }
        return null;
    }

    /** The parser has produced {@code piece}. */
    void onParsed(HttpObject piece) {
        place = piece instanceof LastHttpContent ? Place.BEFORE_REQUEST : Place.BODY;
    }

    /** The parser has read from {@code start} on and produced nothing. After the last chunk's size, trailers follow. */
    void onSkipped(ByteBuf bytes, int start) {
        if (place != Place.BODY) return;
        int at = start;
        while (at < bytes.readerIndex() && bytes.getByte(at) == '0') at++;
        if (at > start && Character.digit(bytes.getByte(at), 16) < 0) place = Place.TRAILERS;
    }
}
