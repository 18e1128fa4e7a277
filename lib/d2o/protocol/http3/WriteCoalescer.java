package d2o.protocol.http3;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.CoalescingBufferQueue;
import io.netty.handler.codec.quic.DefaultQuicStreamFrame;
import java.nio.channels.ClosedChannelException;

/**
 * Stands before a stream's codec, and joins small frames until a flush. Netty's QUIC sends each write at once, so the
 * head, the content and the end of a short response would take a packet each.
 */
final class WriteCoalescer extends ChannelOutboundHandlerAdapter {
    private static final int MAX_HELD_BYTES = 16 * 1024;

    private final Channel channel;
    private final CoalescingBufferQueue held;

    WriteCoalescer(Channel channel) {
        this.channel = channel;
        this.held = new CoalescingBufferQueue(channel);
    }

    /** Sends the rest with a FIN. Netty's shutdownOutput would jump the queue of writes, and its codec passes no FIN. */
    ChannelFuture finish() {
        ChannelPromise all = channel.newPromise();
        var rest = new DefaultQuicStreamFrame(held.remove(held.readableBytes(), all), true);
        return channel.pipeline().context(this).writeAndFlush(rest, all);
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        held.add((ByteBuf) message, promise);
        if (held.readableBytes() >= MAX_HELD_BYTES) flush(context);
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        if (held.isEmpty()) return;
        ChannelPromise all = context.newPromise();
        context.writeAndFlush(held.remove(held.readableBytes(), all), all);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        if (!held.isEmpty()) held.releaseAndFailAll(new ClosedChannelException());
    }
}
