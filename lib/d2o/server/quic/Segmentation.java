package d2o.server.quic;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.unix.SegmentedDatagramPacket;
import io.netty.handler.codec.quic.SegmentedDatagramPacketAllocator;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;

/**
 * UDP segmentation offload for one socket: a run of packets passes through the kernel as one. Some devices and tunnels
 * refuse that, which shows only when a write fails. Packets then go singly for a while, and QUIC repeats the lost ones.
 */
final class Segmentation extends ChannelOutboundHandlerAdapter implements SegmentedDatagramPacketAllocator {
    /** Netty flushes after two such runs. More would make the socket unwritable, which wakes every connection. */
    private static final int MAX_SEGMENTS = 20;

    static final int PAUSE_MINUTES = 10;

    private boolean paused;

    @Override
    public int maxNumSegments() {
        return paused ? 0 : MAX_SEGMENTS;
    }

    @Override
    public DatagramPacket newPacket(ByteBuf packets, int segmentSize, InetSocketAddress recipient) {
        return new SegmentedDatagramPacket(packets, segmentSize, recipient);
    }

    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        if (message instanceof SegmentedDatagramPacket) {
            promise.addListener(write -> {
                if (!write.isSuccess() && !paused && context.channel().isOpen()) pause(context);
            });
        }
        context.write(message, promise);
    }

    private void pause(ChannelHandlerContext context) {
        paused = true;
        context.executor().schedule(() -> paused = false, PAUSE_MINUTES, TimeUnit.MINUTES);
    }
}
