package d2o.protocol.wire;

import d2o.core.settings.Setting;
import d2o.loop.ConnectionMemory;
import d2o.loop.Deadline;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The sending side of a connection: flushes as seldom as possible, drops a client that stops reading, and closes. */
public final class ConnectionWriter {
    public static final Setting<Duration> SEND_TIMEOUT = Setting.withDefault(Duration.ofSeconds(60));

    private final Channel channel;
    private final Peer peer;
    private final Deadline stall;
    private final ConnectionMemory.Gauge queued;
    private final Runnable flushTask = this::flush;
    private boolean reading;
    private boolean flushWanted;
    private boolean closing;
    private long flushCount;
    private @Nullable Position lastPosition;

    /**
     * How far the socket has got with what is queued. Buffers are pooled, so the same one may be first again later; the
     * marker, an empty write at the back of the queue, tells the two apart.
     */
    private record Position(Object first, long progress, ChannelFuture marker) {}

    public ConnectionWriter(Channel channel, Peer peer) {
        this.channel = channel;
        this.peer = peer;
        this.queued = peer.connectionMemory().newGauge();
        this.stall = new Deadline(peer.loop(), peer.setting(SEND_TIMEOUT), this::checkProgress);
    }

    public void beginRead() {
        reading = true;
    }

    public void endRead() {
        reading = false;
        flush();
    }

    /** Flushes at the end of the current read, or else once the loop has run the work that it has in hand. */
    public void flushSoon() {
        if (flushWanted) return;
        flushWanted = true;
        if (!reading) peer.loop().execute(flushTask);
    }

    public long flushCount() {
        return flushCount;
    }

    /** Counts what a client that lags has left in the queue. Call it when the channel is writable again. */
    public void measureQueue() {
        ChannelOutboundBuffer queue =
                channel.isWritable() ? null : channel.unsafe().outboundBuffer();
        queued.set(queue == null ? 0 : queue.totalPendingWriteBytes());
    }

    /** Closes once all that is queued has been written. For a client that is sure to send nothing more. */
    public void close() {
        afterWrites(ChannelFutureListener.CLOSE);
    }

    /** Like {@link #close}, for a client that may still be sending. */
    public void closeLingering() {
        afterWrites(written -> {
            if (written.isSuccess() && channel.isActive()) LingeringClose.begin(channel, peer.loop());
            else channel.close();
        });
    }

    /** Closes with a TCP reset and no close_notify, so that nothing looks like an orderly end. */
    public void reset() {
        if (!channel.isActive()) return;
        channel.config().setOption(ChannelOption.SO_LINGER, 0);
        channel.pipeline().firstContext().close();
    }

    /** Call it when the session leaves the pipeline. */
    public void release() {
        stall.cancel();
        queued.set(0);
    }

    private void afterWrites(ChannelFutureListener listener) {
        if (closing) return;
        closing = true;
        channel.write(Unpooled.EMPTY_BUFFER).addListener(listener);
        flushSoon();
    }

    private void flush() {
        if (!flushWanted) return;
        flushWanted = false;
        flushCount++;
        channel.flush();
        measureQueue();
        if (!stall.isRunning()) checkProgress();
    }

    @SuppressWarnings("ReferenceEquality") // Buffers compare by content.
    private void checkProgress() {
        ChannelOutboundBuffer queue = channel.unsafe().outboundBuffer();
        Object first = queue == null ? null : queue.current();
        Position last = lastPosition;
        lastPosition = null;
        if (queue == null || first == null) return;
        long progress = queue.currentProgress();
        if (last != null && !last.marker().isDone() && last.first() == first && last.progress() == progress) {
            peer.count("connections.send-timeout");
            reset();
            return;
        }
        stall.restart();
        if (stall.isRunning())
            lastPosition = new Position(first, progress, channel.writeAndFlush(Unpooled.EMPTY_BUFFER));
    }
}
