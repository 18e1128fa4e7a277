package d2o.body;

import static java.util.Objects.requireNonNull;

import d2o.http.Body;
import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.zip.CRC32;
import java.util.zip.DataFormatException;
import java.util.zip.Inflater;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/**
 * The content of a body in the gzip format, with any number of members (RFC 1952), or in the zlib format (RFC 1950).
 * It inflates only what is read, so a small body that holds a huge one takes no memory. Netty's decoder cannot stand
 * in: it inflates all of its input at once, and does not tell whether a last member was whole.
 */
public final class InflatingBody implements Body {
    private static final int CHUNK_BYTES = 32 * 1024;
    private static final int MAX_HEADER_BYTES = 128 * 1024;

    /** After this many reads and inflations, the loop's other work has its turn. */
    private static final int STEPS_PER_TURN = 32;

    private static final int GZIP_MAGIC = 0x1f8b08;
    private static final int FHCRC = 2;
    private static final int FEXTRA = 4;
    private static final int FNAME = 8;
    private static final int FCOMMENT = 16;

    private enum State {
        HEADER,
        DATA,
        TRAILER
    }

    private final Executor loop;
    private final Body source;
    private final Consumer<ByteBuf> onInput;
    private final ByteBuf input = Unpooled.buffer();
    private final CRC32 checksum = new CRC32();
    private State state = State.HEADER;
    private @Nullable Inflater inflater;
    private boolean gzip;
    private int steps;
    private boolean closed;

    /**
     * Takes ownership of {@code source}.
     *
     * @param onInput borrows each chunk of the source
     */
    public InflatingBody(Executor loop, Body source, Consumer<ByteBuf> onInput) {
        this.onInput = onInput;
        this.loop = loop;
        this.source = source;
    }

    @Override
    public long length() {
        return UNKNOWN_LENGTH;
    }

    @Override
    public void read(Receiver receiver) {
        if (closed) return;
        if (++steps % STEPS_PER_TURN == 0) {
            loop.execute(() -> read(receiver));
            return;
        }
        ByteBuf chunk;
        try {
            chunk = inflate();
        } catch (DataFormatException e) {
            receiver.onError(new ZipException("the compressed content is damaged: " + e.getMessage()));
            return;
        }
        if (chunk == null) source.read(new InputReceiver(receiver));
        else if (chunk.isReadable()) receiver.onChunk(chunk);
        else read(receiver);
    }

    @Override
    public void reportTo(Meter meter) {
        source.reportTo(meter);
    }

    @Override
    public void close(@Nullable Throwable cause) {
        if (closed) return;
        closed = true;
        if (inflater != null) inflater.end();
        input.release();
        source.close(cause);
    }

    /** Null if it needs more input; empty if it only got further in the input. */
    private @Nullable ByteBuf inflate() throws DataFormatException {
        if (state == State.TRAILER && !readTrailer()) return null;
        if (state == State.HEADER && !readHeader()) return null;
        Inflater member = requireNonNull(inflater);
        byte[] output = new byte[CHUNK_BYTES];
        member.setInput(input.array(), input.arrayOffset() + input.readerIndex(), input.readableBytes());
        int length = member.inflate(output);
        input.readerIndex(input.writerIndex() - member.getRemaining());
        if (member.needsDictionary()) throw new DataFormatException("it needs a preset dictionary");
        checksum.update(output, 0, length);
        if (member.finished()) state = gzip ? State.TRAILER : State.HEADER;
        return length > 0 || member.finished() ? Unpooled.wrappedBuffer(output, 0, length) : null;
    }

    private boolean readHeader() throws DataFormatException {
        // Some tools pad their output with zeros.
        while (inflater != null && input.isReadable() && input.getByte(input.readerIndex()) == 0) input.skipBytes(1);
        if (!input.isReadable()) return false;
        gzip = inflater != null || input.getByte(input.readerIndex()) == GZIP_MAGIC >> 16;
        if (gzip) {
            int end = gzipHeaderEnd();
            if (end < 0 && input.readableBytes() > MAX_HEADER_BYTES)
                throw new DataFormatException("its header has no end");
            if (end < 0) return false;
            input.readerIndex(end);
        }
        if (inflater != null) inflater.end();
        inflater = new Inflater(gzip);
        checksum.reset();
        state = State.DATA;
        return true;
    }

    /** -1 if the header is not all there. */
    private int gzipHeaderEnd() throws DataFormatException {
        int limit = input.writerIndex();
        int at = input.readerIndex() + 10;
        if (at > limit) return -1;
        if (input.getMedium(input.readerIndex()) != GZIP_MAGIC) throw new DataFormatException("it is not gzip");
        int flags = input.getByte(input.readerIndex() + 3);
        if ((flags & FEXTRA) != 0) at += at + 2 > limit ? 2 : 2 + input.getUnsignedShortLE(at);
        if ((flags & FNAME) != 0) at = afterString(at);
        if ((flags & FCOMMENT) != 0) at = afterString(at);
        if ((flags & FHCRC) != 0) at += 2;
        return at > limit ? -1 : at;
    }

    private int afterString(int start) {
        int zero = start < input.writerIndex() ? input.indexOf(start, input.writerIndex(), (byte) 0) : -1;
        return (zero < 0 ? input.writerIndex() : zero) + 1;
    }

    private boolean readTrailer() throws DataFormatException {
        if (input.readableBytes() < 2 * Integer.BYTES) return false;
        if (input.readIntLE() != (int) checksum.getValue()
                || input.readIntLE() != (int) requireNonNull(inflater).getBytesWritten()) {
            throw new DataFormatException("its checksum or length is wrong");
        }
        state = State.HEADER;
        return true;
    }

    private final class InputReceiver implements Receiver {
        private final Receiver reader;

        InputReceiver(Receiver reader) {
            this.reader = reader;
        }

        @Override
        public void onChunk(ByteBuf chunk) {
            onInput.accept(chunk);
            input.discardReadBytes().writeBytes(chunk);
            chunk.release();
            read(reader);
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {
            if (state == State.HEADER && !input.isReadable()) reader.onEnd(trailers);
            else reader.onError(new ZipException("the compressed content breaks off"));
        }

        @Override
        public void onError(Throwable cause) {
            reader.onError(cause);
        }
    }
}
