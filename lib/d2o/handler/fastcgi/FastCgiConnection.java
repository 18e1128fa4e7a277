package d2o.handler.fastcgi;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A connection to an application. It serves one call at a time, or rests between two. */
final class FastCgiConnection extends SimpleChannelInboundHandler<RecordDecoder.Frame> {
    private final Channel channel;
    private @Nullable FastCgiCall call;
    private @Nullable Future<?> expiry;
    private Runnable leavePool = () -> {};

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
    void rest(Duration limit, Runnable leavePool) {
        this.call = null;
        this.leavePool = leavePool;
        expiry = channel.eventLoop().schedule(this::close, limit.toNanos(), TimeUnit.NANOSECONDS);
        channel.config().setAutoRead(true);
    }

    /** The call hears nothing more. */
    void close() {
        call = null;
        if (expiry != null) expiry.cancel(false);
        leavePool.run();
        channel.close();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, RecordDecoder.Frame frame) {
        if (call == null) close();
        else call.onRecord(frame.type, frame.content());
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

    private void broke(String reason) {
        FastCgiCall bereft = call;
        close();
        if (bereft != null) bereft.onBroken(reason);
    }
}
