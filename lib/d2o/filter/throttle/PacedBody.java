package d2o.filter.throttle;

import static java.util.Objects.requireNonNull;

import d2o.http.Body;
import d2o.http.Headers;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Hands on its source in slices, each once the time for the bytes before it has passed. */
final class PacedBody implements Body, Body.Receiver {
    private static final long NANOS_PER_SECOND = 1_000_000_000;
    private static final int SLICES_PER_SECOND = 10;

    private final Loop loop;
    private final Body source;
    private final long bytesPerSecond;

    /** When the next slice may go, in {@link System#nanoTime}. */
    private long due = System.nanoTime();

    private @Nullable ByteBuf held;
    private @Nullable Receiver receiver;
    private @Nullable Future<?> timer;

    PacedBody(Loop loop, Body source, long bytesPerSecond) {
        this.loop = loop;
        this.source = source;
        this.bytesPerSecond = bytesPerSecond;
    }

    @Override
    public long length() {
        return source.length();
    }

    @Override
    public void read(Receiver receiver) {
        this.receiver = receiver;
        if (held == null) source.read(this);
        else sendWhenDue();
    }

    @Override
    public void close(@Nullable Throwable cause) {
        if (timer != null) timer.cancel(false);
        if (held != null) held.release();
        held = null;
        source.close(cause);
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        held = chunk;
        sendWhenDue();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        requireNonNull(receiver).onEnd(trailers);
    }

    @Override
    public void onError(Throwable cause) {
        requireNonNull(receiver).onError(cause);
    }

    private void sendWhenDue() {
        long wait = due - System.nanoTime();
        if (wait > 0) timer = loop.schedule(Duration.ofNanos(wait), this::sendSlice);
        else sendSlice();
    }

    private void sendSlice() {
        ByteBuf chunk = requireNonNull(held);
        int size = Math.clamp(bytesPerSecond / SLICES_PER_SECOND, 1, chunk.readableBytes());
        // A late timer is made up for, but a long stall earns no burst.
        long earliest = System.nanoTime() - NANOS_PER_SECOND / SLICES_PER_SECOND;
        if (due - earliest < 0) due = earliest;
        due += size * NANOS_PER_SECOND / bytesPerSecond;
        if (size == chunk.readableBytes()) held = null;
        requireNonNull(receiver).onChunk(held == null ? chunk : chunk.readRetainedSlice(size));
    }
}
