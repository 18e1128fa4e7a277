package d2o.protocol.http3;

import d2o.loop.ConnectionMemory;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/** Stands before a stream's codec, and counts what that gathers of a head or of trailers until the frame is whole. */
final class HeadMeter extends ChannelInboundHandlerAdapter {
    private final ConnectionMemory.Gauge gauge;
    private long buffered;

    HeadMeter(ConnectionMemory connectionMemory) {
        this.gauge = connectionMemory.newGauge();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (message instanceof ByteBuf bytes) buffered += bytes.readableBytes();
        context.fireChannelRead(message);
        gauge.set(buffered);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        onFrame();
        gauge.set(0);
    }

    void onFrame() {
        buffered = 0;
    }
}
