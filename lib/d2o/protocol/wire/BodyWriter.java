package d2o.protocol.wire;

import static java.util.Objects.requireNonNull;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Pump;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelPromise;
import org.jspecify.annotations.Nullable;

/** Pulls a response's body no faster than its stream takes it, and counts what was sent. */
public abstract class BodyWriter implements Pump.Sink {
    private static final int MAX_UNWRITTEN_BYTES = 64 * 1024;

    /** What a queued write costs in memory beside its bytes, roughly. */
    private static final int WRITE_OVERHEAD = 256;

    private final Exchange exchange;
    private final WriteBacklog backlog;
    private @Nullable Pump pump;
    private long unwrittenBytes;

    protected BodyWriter(Exchange exchange, WriteBacklog backlog) {
        this.backlog = backlog;
        this.exchange = exchange;
    }

    public final void stop(Throwable cause) {
        if (pump != null) pump.stop(cause);
    }

    /** Each stream may have one chunk waiting, so that none is held up by those which the client does not read. */
    @Override
    public final boolean isReady() {
        return unwrittenBytes == 0 || (unwrittenBytes < MAX_UNWRITTEN_BYTES && backlog.hasRoom());
    }

    /** Takes ownership of {@code body}. */
    protected final void pump(Body body) {
        if (exchange.isEnded()) {
            body.close(exchange.outcome().endCause());
            return;
        }
        pump = new Pump(body, this);
        pump.run();
    }

    /** The listener to write {@code chunk} with. Until it hears of success, the chunk holds the body back. */
    protected final WriteListener listenerFor(ByteBuf chunk) {
        int size = chunk.readableBytes();
        unwrittenBytes += size + WRITE_OVERHEAD;
        backlog.add(size + WRITE_OVERHEAD);
        exchange.memory().hold(size + WRITE_OVERHEAD);
        return success -> {
            backlog.add(-size - WRITE_OVERHEAD);
            exchange.memory().hold(-size - WRITE_OVERHEAD);
            if (!success) return;
            unwrittenBytes -= size + WRITE_OVERHEAD;
            exchange.outcome().countSent(size);
            requireNonNull(pump).run();
        };
    }

    /** As {@link #listenerFor}, for a chunk that is written straight to a channel. */
    protected final ChannelPromise promiseFor(ByteBuf chunk, Channel channel) {
        WriteListener listener = listenerFor(chunk);
        return channel.newPromise().addListener(write -> listener.onWritten(write.isSuccess()));
    }

    protected final boolean hasUnwritten() {
        return unwrittenBytes > 0;
    }
}
