package d2o.http;

import io.netty.buffer.ByteBuf;
import java.io.EOFException;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * A body that a producer writes into: a socket, or a script. The producer bounds the queue, by writing only what one
 * {@link Source#demand} or its flow-control window allows.
 */
public final class Pipe implements Body {
    /** The producer's side. */
    public interface Source {
        /** For a producer that bounds what it writes by itself. */
        Source NONE = new Source() {
            @Override
            public void demand() {}

            @Override
            public void closed(@Nullable Throwable cause) {}
        };

        /** A read is waiting and nothing is queued. */
        void demand();

        /** This many written bytes have left the pipe, read or dropped. */
        default void consumed(int bytes) {}

        /** The reader has closed the body, whether or not it reached the end. Called once. */
        void closed(@Nullable Throwable cause);
    }

    private final Source source;
    private long length;
    private final ArrayDeque<ByteBuf> queue = new ArrayDeque<>(2);
    private long written;
    private int queuedBytes;
    private @Nullable Meter meter;
    private @Nullable Receiver waiting;
    private @Nullable Headers trailers;
    private @Nullable Throwable failure;
    private boolean ended;
    private boolean closed;

    /** @param length if known, surplus is cut and an early end is a failure */
    public Pipe(long length, Source source) {
        this.length = length;
        this.source = source;
    }

    /** Takes ownership of {@code chunk}, also when the reader has gone. */
    public void write(ByteBuf chunk) {
        int size = chunk.readableBytes();
        int kept = ended || closed ? 0 : length < 0 ? size : (int) Math.min(size, length - written);
        if (kept < size) source.consumed(size - kept);
        if (kept == 0) {
            chunk.release();
            return;
        }
        written += kept;
        countQueued(kept);
        queue.add(kept == size ? chunk : chunk.slice(chunk.readerIndex(), kept));
        deliver();
    }

    public void end(@Nullable Headers trailers) {
        if (ended) return;
        if (written < length)
            failure = new EOFException("the body ended after " + written + " of " + length + " bytes");
        this.trailers = trailers == null || trailers.isEmpty() ? null : trailers;
        ended = true;
        deliver();
    }

    /** The reader gets what is queued, then {@code cause}. Does nothing after the end. */
    public void fail(Throwable cause) {
        if (ended) return;
        failure = cause;
        ended = true;
        deliver();
    }

    /** For a producer that finds its length to be wrong, before a reader has the pipe. */
    public void forgetLength() {
        length = UNKNOWN_LENGTH;
    }

    public int queuedBytes() {
        return queuedBytes;
    }

    /** Whether a read is waiting for the next write. */
    public boolean hasDemand() {
        return waiting != null;
    }

    public boolean isEnded() {
        return ended;
    }

    public boolean isClosed() {
        return closed;
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public void read(Receiver receiver) {
        if (closed) {
            receiver.onError(new EOFException("the body was closed"));
            return;
        }
        assert waiting == null : "one read at a time";
        waiting = receiver;
        if (queue.isEmpty() && !ended) source.demand();
        else deliver();
    }

    @Override
    public @Nullable ByteBuf takeWhole() {
        boolean whole = ended && failure == null && trailers == null && queue.size() == 1 && queuedBytes == written;
        return whole ? dequeue() : null;
    }

    @Override
    public void reportTo(Meter next) {
        if (meter != null) meter.hold(-queuedBytes);
        meter = next;
        next.hold(queuedBytes);
    }

    @Override
    public void close(@Nullable Throwable cause) {
        if (closed) return;
        closed = true;
        waiting = null;
        while (!queue.isEmpty()) dequeue().release();
        source.closed(cause);
    }

    private void countQueued(int change) {
        queuedBytes += change;
        if (meter != null) meter.hold(change);
    }

    private void deliver() {
        Receiver receiver = waiting;
        if (receiver == null) return;
        waiting = null;
        if (!queue.isEmpty()) receiver.onChunk(dequeue());
        else if (failure != null) receiver.onError(failure);
        else receiver.onEnd(trailers);
    }

    private ByteBuf dequeue() {
        ByteBuf chunk = queue.remove();
        countQueued(-chunk.readableBytes());
        source.consumed(chunk.readableBytes());
        return chunk;
    }
}
