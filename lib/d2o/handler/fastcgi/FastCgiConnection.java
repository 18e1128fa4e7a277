package d2o.handler.fastcgi;

import d2o.dial.ResolvedName;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A connection to an application. It serves one call at a time. The end of a response does not show that the
 * application is free, as a script may go on working; its answer to a management record does.
 */
final class FastCgiConnection extends SimpleChannelInboundHandler<RecordDecoder.Frame> {
    private static final byte[] PROBE = Records.getValues();
    private static final Duration MAX_PROBE_WAIT = Duration.ofMillis(10);

    private final Channel channel;
    private @Nullable FastCgiCall call;
    private @Nullable Future<?> expiry;
    private Runnable leavePool = () -> {};
    private boolean probing;
    private @Nullable Consumer<Boolean> waiter;

    private FastCgiConnection(Channel channel) {
        this.channel = channel;
    }

    static FastCgiConnection over(Channel channel) {
        FastCgiConnection connection = new FastCgiConnection(channel);
        channel.pipeline().addLast(new RecordDecoder(), connection);
        return connection;
    }

    Channel channel() {
        return channel;
    }

    void serve(FastCgiCall call) {
        if (expiry != null) expiry.cancel(false);
        this.call = call;
    }

    /** @param leavePool runs when the connection closes */
    void becomeIdle(Duration limit, Runnable leavePool) {
        this.call = null;
        this.leavePool = leavePool;
        closeAfter(limit);
        probing = true;
        channel.config().setAutoRead(true);
        channel.writeAndFlush(Unpooled.wrappedBuffer(PROBE));
    }

    boolean isReady() {
        return !probing;
    }

    /** Says, now or very soon, whether the application is free. If it is not, the connection has been closed. */
    void whenReady(Consumer<Boolean> outcome) {
        if (isReady()) {
            outcome.accept(true);
            return;
        }
        waiter = outcome;
        closeAfter(MAX_PROBE_WAIT);
    }

    /** Whether the backend's name now leads elsewhere. */
    boolean hasMoved() {
        return ResolvedName.hasMoved(channel);
    }

    /** The call hears nothing more. */
    void close() {
        call = null;
        if (expiry != null) expiry.cancel(false);
        leavePool.run();
        channel.close();
        tellWaiter(false);
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, RecordDecoder.Frame frame) {
        if (call != null) {
            call.onRecord(frame.type, frame.content());
        } else if (probing && Records.isManagementAnswer(frame.type)) {
            probing = false;
            tellWaiter(true);
        } else {
            close();
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (call != null) call.onWritabilityChanged();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        broke("it closed the connection before the end of its response");
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        broke(Objects.requireNonNullElse(cause.getMessage(), cause.toString()));
    }

    private void closeAfter(Duration limit) {
        if (expiry != null) expiry.cancel(false);
        expiry = channel.eventLoop().schedule(this::close, limit.toNanos(), TimeUnit.NANOSECONDS);
    }

    private void tellWaiter(boolean ready) {
        Consumer<Boolean> waiting = waiter;
        waiter = null;
        if (waiting != null) waiting.accept(ready);
    }

    private void broke(String reason) {
        FastCgiCall interrupted = call;
        close();
        if (interrupted != null) interrupted.onBroken(reason);
    }
}
