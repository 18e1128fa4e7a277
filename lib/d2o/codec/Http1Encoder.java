package d2o.codec;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.FieldNames;
import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.AsciiString;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.Arrays;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Writes the lines of an HTTP/1 message, one byte for each char. Netty's encoders want every header copied first, and
 * would turn a target's bytes above 127 into UTF-8 a second time. The lines are gathered in an array, because each write
 * to a pooled buffer costs more than the few bytes that it moves.
 */
public final class Http1Encoder {
    private static final int KEPT_BYTES = 8192;
    private static final FastThreadLocal<Http1Encoder> OF_THREAD = new FastThreadLocal<>() {
        @Override
        protected Http1Encoder initialValue() {
            return new Http1Encoder();
        }
    };

    private byte[] bytes = new byte[KEPT_BYTES];
    private int length;

    private Http1Encoder() {}

    /** This thread's one encoder, emptied. Take the result with {@link #toBuffer} before anything else can begin. */
    public static Http1Encoder begin() {
        Http1Encoder encoder = OF_THREAD.get();
        encoder.length = 0;
        return encoder;
    }

    /** @param spare the room to leave after the line */
    public static ByteBuf chunkSize(ByteBufAllocator allocator, int size, int spare) {
        return begin().write(Integer.toHexString(size)).endLine().toBuffer(allocator, spare);
    }

    /** Ends a chunk in {@code buffer}, and returns that. */
    public static ByteBuf endChunk(ByteBuf buffer) {
        return buffer.writeShort('\r' << 8 | '\n');
    }

    public static ByteBuf lastChunk(ByteBufAllocator allocator, @Nullable Headers trailers) {
        Http1Encoder last = begin().write("0").endLine();
        if (trailers != null) last.fields(trailers, FieldNames::isAllowedTrailer);
        return last.endLine().toBuffer(allocator, 0);
    }

    public Http1Encoder write(CharSequence octets) {
        if (octets instanceof AsciiString ascii) return write(ascii.array(), ascii.arrayOffset(), ascii.length());
        // Two bulk copies are quicker than a loop over the chars.
        byte[] encoded = octets.toString().getBytes(ISO_8859_1);
        return write(encoded, 0, encoded.length);
    }

    public Http1Encoder endLine() {
        return write('\r', '\n');
    }

    public Http1Encoder field(CharSequence name, CharSequence value) {
        return write(name).write(':', ' ').write(value).endLine();
    }

    /** Writes the fields whose name passes the test. */
    public Http1Encoder fields(Headers headers, Predicate<CharSequence> isSent) {
        for (int i = 0; i < headers.size(); i++) {
            if (isSent.test(headers.name(i))) field(headers.name(i), headers.value(i));
        }
        return this;
    }

    /** What has been written, in a buffer with {@code spare} bytes of room after it. The caller owns it. */
    public ByteBuf toBuffer(ByteBufAllocator allocator, int spare) {
        ByteBuf buffer = allocator.ioBuffer(length + spare).writeBytes(bytes, 0, length);
        if (bytes.length > KEPT_BYTES) bytes = new byte[KEPT_BYTES];
        return buffer;
    }

    private Http1Encoder write(byte[] source, int offset, int count) {
        int at = reserve(count);
        System.arraycopy(source, offset, bytes, at, count);
        return this;
    }

    private Http1Encoder write(char first, char second) {
        int at = reserve(2);
        bytes[at] = (byte) first;
        bytes[at + 1] = (byte) second;
        return this;
    }

    /** Returns where the next {@code count} bytes go. */
    private int reserve(int count) {
        int at = length;
        length += count;
        if (length > bytes.length) bytes = Arrays.copyOf(bytes, 2 * length);
        return at;
    }
}
