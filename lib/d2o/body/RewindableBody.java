package d2o.body;

import d2o.http.Body;
import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the start of a request's body while it is sent, so that it can be sent again. Unlike a {@link Spool} it copies
 * nothing and writes no file: past its limit it only passes the body on. Confined to one loop.
 */
public final class RewindableBody {
    private static final int MAX_KEPT_BYTES = 256 << 10;

    private final Body source;

    /** What has been read and not let go. Those from {@link #next} on are still due to the present reader. */
    private final List<ByteBuf> chunks = new ArrayList<>(0);

    private int next;
    private long keptBytes;
    private boolean keeping = true;
    private boolean pulling;
    private boolean ended;
    private boolean released;
    private @Nullable Headers trailers;
    private @Nullable Throwable failure;
    private @Nullable Reader reader;

    /** Takes ownership of {@code source}, until {@link #release}. */
    public RewindableBody(Body source) {
        this.source = source;
    }

    /** The body from its start, in place of the former reader. After the first time, only if {@link #canRewind}. */
    public Body open() {
        assert keeping : "the start of the body is gone";
        next = 0;
        reader = new Reader();
        return reader;
    }

    public boolean canRewind() {
        return keeping;
    }

    /** Whether one more chunk would be the end of rewinding. */
    public boolean isFull() {
        return keeping && keptBytes >= MAX_KEPT_BYTES && next == chunks.size();
    }

    /** The body will not be opened again. */
    public void stopKeeping() {
        keeping = false;
        drop(next);
    }

    /** Closes the source as soon as no reader is open. Safe to call twice. */
    public void release(@Nullable Throwable cause) {
        released = true;
        stopKeeping();
        if (reader != null) return;
        drop(chunks.size());
        source.close(cause);
    }

    private void drop(int count) {
        if (count == 0) return;
        List<ByteBuf> dropped = chunks.subList(0, count);
        dropped.forEach(ByteBuf::release);
        dropped.clear();
        next = 0;
    }

    private ByteBuf takeChunk() {
        ByteBuf chunk = chunks.get(next++).retainedDuplicate();
        if (!keeping && next == chunks.size()) drop(next);
        return chunk;
    }

    private final class Reader implements Body, Body.Receiver {
        private @Nullable Receiver waiting;

        @Override
        public long length() {
            return source.length();
        }

        @Override
        public void read(Receiver receiver) {
            waiting = receiver;
            if (equals(reader)) serve();
        }

        @Override
        public void close(@Nullable Throwable cause) {
            if (!equals(reader)) return;
            reader = null;
            if (released) release(cause);
        }

        // A read of the source may outlast the reader that began it, so its outcome goes to the present one.

        @Override
        public void onChunk(ByteBuf chunk) {
            if (reader != null && isFull()) stopKeeping();
            keptBytes += chunk.readableBytes();
            chunks.add(chunk);
            pulled();
        }

        @Override
        public void onEnd(@Nullable Headers last) {
            ended = true;
            trailers = last;
            source.close(null);
            pulled();
        }

        @Override
        public void onError(Throwable cause) {
            failure = cause;
            pulled();
        }

        private void pulled() {
            pulling = false;
            if (reader != null) reader.serve();
            else if (released) drop(chunks.size());
        }

        private void serve() {
            Receiver receiver = waiting;
            if (receiver == null || (pulling && next == chunks.size())) return;
            if (next == chunks.size() && !ended && failure == null) {
                pulling = true;
                source.read(this);
                return;
            }
            waiting = null;
            if (next < chunks.size()) receiver.onChunk(takeChunk());
            else if (failure != null) receiver.onError(failure);
            else receiver.onEnd(trailers);
        }
    }
}
