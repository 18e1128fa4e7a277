package d2o.protocol.wire;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Request;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Moves the DATA frames of one stream into a pipe. A protocol adds its own flow control. */
public abstract class DataFrameReader implements Pipe.Source {
    private static final int BATCH_BYTES = 16 * 1024;

    private final Pipe pipe;
    private final long limit;
    private final ByteBufAllocator allocator;
    private final StallTimer stall = new StallTimer();
    private final UploadRate rate = new UploadRate();

    /** Frames that nobody waits for are copied together, so that a window of tiny ones takes no more than its size. */
    private @Nullable ByteBuf batch;

    private long received;
    private boolean discarding;

    protected DataFrameReader(long length, long limit, ByteBufAllocator allocator) {
        this.pipe = new Pipe(length, this);
        this.limit = limit;
        this.allocator = allocator;
    }

    protected abstract Exchange exchange();

    /** Whether the client's side of the stream is still open. */
    protected abstract boolean isArriving();

    /** A read is waiting. What has been received already may yet satisfy it. */
    protected abstract void onDemand();

    protected abstract void onTooLarge();

    /** The body has ended, failed or been closed. May be called again. */
    protected abstract void onFinished();

    public final Pipe pipe() {
        return pipe;
    }

    public final long received() {
        return received;
    }

    /** From now on nothing is kept, and a reader waits until the exchange's end closes the pipe. */
    public final void discardRest() {
        discarding = true;
    }

    public final boolean hasStalled(Duration limit, long now) {
        boolean awaited = isArriving() && (pipe.hasDemand() || pipe.isClosed()) && !isConversation();
        return stall.hasOutlasted(limit, awaited, now) || rate.isTooSlow(exchange(), received, awaited, now);
    }

    /** Borrows {@code data}. */
    public final void onData(ByteBuf data) {
        if (!data.isReadable()) return;
        stall.noteProgress();
        received += data.readableBytes();
        if (received > limit && !pipe.isEnded() && !isTunnel()) onTooLarge();
        if (discarding) {
            consumed(data.readableBytes());
            return;
        }
        if (pipe.hasDemand() || pipe.isClosed() || pipe.isEnded()) {
            pipe.write(data.retainedSlice());
            return;
        }
        if (batch == null) batch = allocator.buffer(data.readableBytes());
        exchange().memory().hold(data.readableBytes());
        if (batch.writeBytes(data).readableBytes() >= BATCH_BYTES) writeBatch();
    }

    public final void end(@Nullable Headers trailers) {
        writeBatch();
        if (!discarding) pipe.end(trailers);
        onFinished();
    }

    public final void fail(Throwable cause) {
        writeBatch();
        pipe.fail(cause);
        onFinished();
    }

    @Override
    public final void demand() {
        onDemand();
        writeBatch();
    }

    @Override
    public final void closed(@Nullable Throwable cause) {
        writeBatch();
        onFinished();
    }

    /** Both sides stream, as in a tunnel or in gRPC, and the client may well just listen for a while. */
    private boolean isConversation() {
        return pipe.length() == Body.UNKNOWN_LENGTH
                && !discarding
                && exchange().outcome().response() != null;
    }

    /** What a tunnel carries is no request body, unless a handler keeps it as one. */
    private boolean isTunnel() {
        Request request = exchange().request();
        return request.method().equals("CONNECT") && request.body().equals(pipe) && !pipe.isClosed() && !discarding;
    }

    protected final void writeBatch() {
        ByteBuf full = batch;
        batch = null;
        if (full == null) return;
        exchange().memory().hold(-full.readableBytes());
        pipe.write(full);
    }
}
