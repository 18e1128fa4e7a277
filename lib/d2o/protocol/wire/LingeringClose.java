package d2o.protocol.wire;

import d2o.loop.Deadline;
import d2o.loop.Loop;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import java.time.Duration;

/**
 * Ends our half of a connection, then drops what the client still sends. Closing outright would answer those bytes with
 * a reset, which destroys a response that the client has yet to read (RFC 9112, 9.6).
 */
final class LingeringClose extends ChannelInboundHandlerAdapter {
    private static final Duration MAX_SILENCE = Duration.ofSeconds(2);
    private static final Duration MAX_TOTAL = Duration.ofSeconds(30);

    private final Deadline silence;
    private final Deadline total;

    private LingeringClose(Channel channel, Loop loop) {
        silence = new Deadline(loop, MAX_SILENCE, channel::close);
        total = new Deadline(loop, MAX_TOTAL, channel::close);
    }

    static void begin(Channel channel, Loop loop) {
        if (!(channel instanceof DuplexChannel socket) || socket.isInputShutdown()) {
            channel.close();
            return;
        }
        channel.pipeline().addFirst(new LingeringClose(channel, loop));
        channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, false);
        channel.config().setAutoRead(true);
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        if (tls == null) socket.shutdownOutput();
        else tls.closeOutbound().addListener(_ -> socket.shutdownOutput());
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        silence.restart();
        total.restart();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object bytes) {
        ReferenceCountUtil.release(bytes);
        silence.restart();
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        // The session has read nothing, and must not write in reply.
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        silence.cancel();
        total.cancel();
    }
}
