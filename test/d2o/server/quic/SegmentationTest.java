package d2o.server.quic;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.channel.socket.DatagramPacket;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

class SegmentationTest {
    private static final InetSocketAddress CLIENT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 443);

    /** The loopback device never refuses. */
    private static final class RefusingDevice extends ChannelOutboundHandlerAdapter {
        @Override
        public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
            ReferenceCountUtil.release(message);
            promise.setFailure(new IOException("Input/output error"));
        }
    }

    @Test
    void pausesOnceARunOfPacketsIsRefused() {
        var segmentation = new Segmentation();
        var socket = new EmbeddedChannel(new RefusingDevice(), segmentation);

        socket.writeAndFlush(new DatagramPacket(Unpooled.wrappedBuffer(new byte[1200]), CLIENT));
        assertThat(segmentation.maxNumSegments()).isPositive();

        socket.writeAndFlush(segmentation.newPacket(Unpooled.wrappedBuffer(new byte[2400]), 1200, CLIENT));
        assertThat(segmentation.maxNumSegments()).isZero();

        socket.advanceTimeBy(Segmentation.PAUSE_MINUTES, MINUTES);
        socket.runScheduledPendingTasks();
        assertThat(segmentation.maxNumSegments()).isPositive();
    }
}
