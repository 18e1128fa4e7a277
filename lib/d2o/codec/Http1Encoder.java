package d2o.codec;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.FieldNames;
import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Writes the lines of an HTTP/1 message, one byte for each char. Netty's encoders want every header copied first, and
 * would turn a target's bytes above 127 into UTF-8 a second time. Methods that are given a buffer return it.
 */
public final class Http1Encoder {
    private static final int CRLF = '\r' << 8 | '\n';
    private static final int COLON_SPACE = ':' << 8 | ' ';

    private Http1Encoder() {}

    public static ByteBuf write(ByteBuf buffer, CharSequence octets) {
        buffer.writeCharSequence(octets, ISO_8859_1);
        return buffer;
    }

    public static ByteBuf endLine(ByteBuf buffer) {
        return buffer.writeShort(CRLF);
    }

    public static ByteBuf field(ByteBuf buffer, CharSequence name, CharSequence value) {
        write(buffer, name).writeShort(COLON_SPACE);
        return endLine(write(buffer, value));
    }

    /** Writes the fields whose name passes the test. */
    public static ByteBuf fields(ByteBuf buffer, Headers headers, Predicate<CharSequence> isSent) {
        for (int i = 0; i < headers.size(); i++) {
            if (isSent.test(headers.name(i))) field(buffer, headers.name(i), headers.value(i));
        }
        return buffer;
    }

    public static ByteBuf chunkSize(ByteBuf buffer, int size) {
        return endLine(write(buffer, Integer.toHexString(size)));
    }

    public static ByteBuf lastChunk(ByteBufAllocator allocator, @Nullable Headers trailers) {
        ByteBuf last = chunkSize(allocator.ioBuffer(), 0);
        return endLine(trailers == null ? last : fields(last, trailers, FieldNames::isAllowedTrailer));
    }
}
