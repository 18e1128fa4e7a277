package d2o.server.quic;

import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.server.listen.ListenAddress;
import d2o.server.listen.ListenOptions;
import d2o.server.listen.Sockets;
import d2o.server.listen.TcpSockets;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.epoll.EpollDatagramChannel;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.channel.unix.UnixChannelOption;
import io.netty.channel.uring.IoUringDatagramChannel;
import io.netty.handler.codec.quic.QuicChannelOption;
import io.netty.handler.codec.quic.QuicCodecDispatcher;
import io.netty.handler.codec.quic.QuicConnectionIdGenerator;
import io.netty.handler.codec.quic.QuicServerCodecBuilder;
import io.netty.util.concurrent.SingleThreadEventExecutor;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

/**
 * The UDP sockets of one QUIC listener: one for each loop, among which Linux divides the clients by their address. A
 * connection's IDs name its loop, so its packets still get there when the client's address changes.
 */
final class QuicSockets {
    private static final int MIN_INITIAL_BYTES = 1200;

    /** A byte of flags and one of our connection IDs. */
    private static final int MIN_PACKET_BYTES = 21;

    private static final int MAX_DATAGRAM_BYTES = 2048;
    private static final int DATAGRAMS_PER_READ = 64;
    private static final int DEFAULT_BUFFER_BYTES = 2 << 20;
    private static final int MAX_FORWARDED_PACKETS = 4096;

    private final IoTransport io;
    private final List<Loop> loops;
    private final Function<Loop, QuicServerCodecBuilder> codecs;
    private final List<Channel> sockets = new CopyOnWriteArrayList<>();

    QuicSockets(Platform platform, Function<Loop, QuicServerCodecBuilder> codecs) {
        this.io = platform.io();
        // NIO stands for other systems too, which give all packets to one of the sockets.
        this.loops = platform.loops().stream()
                .filter(loop -> !loop.isStuck())
                .limit(io == IoTransport.NIO ? 1 : Long.MAX_VALUE)
                .toList();
        this.codecs = codecs;
    }

    /** Nothing is read before {@link #startReading}. */
    void bind(ListenAddress.Tcp endpoint, ListenOptions listen, boolean segments) throws IOException {
        if (loops.isEmpty()) throw new IOException("every event loop is stuck");
        Dispatcher dispatcher = new Dispatcher(segments && canSegment());
        for (Loop loop : loops) {
            Channel socket = open(endpoint, listen);
            boolean first = sockets.isEmpty();
            sockets.add(socket);
            Sockets.await(loop.eventLoop().register(socket));
            // The first binds alone, so that a port which another server shares in this way still counts as busy.
            if (!first) socket.config().setOption(UnixChannelOption.SO_REUSEPORT, true);
            Sockets.await(socket.bind(first ? new InetSocketAddress(endpoint.address(), endpoint.port()) : address()));
            if (first && loops.size() > 1) socket.config().setOption(UnixChannelOption.SO_REUSEPORT, true);
            // One after the other, as the dispatcher numbers them in this order.
            loop.eventLoop()
                    .submit(() -> socket.pipeline().addLast(new Gate(), dispatcher))
                    .syncUninterruptibly();
        }
    }

    InetSocketAddress address() {
        return (InetSocketAddress) sockets.getFirst().localAddress();
    }

    void startReading() {
        sockets.forEach(socket -> socket.config().setAutoRead(true));
    }

    List<ChannelFuture> close() {
        return sockets.stream()
                .filter(Channel::isRegistered)
                .map(Channel::close)
                .toList();
    }

    private Channel open(ListenAddress.Tcp endpoint, ListenOptions listen) {
        Channel socket = endpoint.address() instanceof Inet4Address
                ? openIpv4()
                : io.udp().newChannel();
        ChannelConfig config = socket.config().setAutoRead(false);
        if (endpoint.address() instanceof Inet6Address && io != IoTransport.NIO)
            config.setOption(TcpSockets.IPV6_ONLY, 1);
        // All clients share these buffers, and the system's default overflows at the first burst.
        config.setOption(ChannelOption.SO_RCVBUF, sizeOf(listen.receiveBuffer()));
        config.setOption(ChannelOption.SO_SNDBUF, sizeOf(listen.sendBuffer()));
        config.setRecvByteBufAllocator(
                new FixedRecvByteBufAllocator(MAX_DATAGRAM_BYTES).maxMessagesPerRead(DATAGRAMS_PER_READ));
        return socket;
    }

    private Channel openIpv4() {
        return switch (io) {
            case IO_URING -> new IoUringDatagramChannel(SocketProtocolFamily.INET);
            case EPOLL -> new EpollDatagramChannel(SocketProtocolFamily.INET);
            case NIO -> new NioDatagramChannel(SocketProtocolFamily.INET);
        };
    }

    private boolean canSegment() {
        return switch (io) {
            case IO_URING -> IoUringDatagramChannel.isSegmentedDatagramPacketSupported();
            case EPOLL -> EpollDatagramChannel.isSegmentedDatagramPacketSupported();
            case NIO -> false;
        };
    }

    private static int sizeOf(int configured) {
        return configured > 0 ? configured : DEFAULT_BUFFER_BYTES;
    }

    private final class Dispatcher extends QuicCodecDispatcher {
        private final boolean segments;

        Dispatcher(boolean segments) {
            this.segments = segments;
        }

        @Override
        protected void initChannel(Channel socket, int idLength, QuicConnectionIdGenerator ids) {
            QuicServerCodecBuilder codec = codecs.apply(loops.get(sockets.indexOf(socket)))
                    .localConnectionIdLength(idLength)
                    .connectionIdAddressGenerator(ids);
            if (segments) {
                var segmentation = new Segmentation();
                socket.pipeline().addLast(segmentation);
                codec.option(QuicChannelOption.SEGMENTED_DATAGRAM_PACKET_ALLOCATOR, segmentation);
            }
            socket.pipeline().addLast(codec.build());
        }

        /** A packet for a loop that is far behind stays here, where nobody knows its ID, and so is dropped. */
        @Override
        protected int decodeIndex(ByteBuf connectionId) {
            int index = super.decodeIndex(connectionId);
            if (index < 0 || index >= loops.size() || loops.get(index).isCurrent()) return index;
            var owner = (SingleThreadEventExecutor) loops.get(index).eventLoop();
            return owner.pendingTasks() < MAX_FORWARDED_PACKETS ? index : -1;
        }
    }

    private static final class Gate extends ChannelInboundHandlerAdapter {
        private static final int FORM_AND_TYPE = 0xb0;
        private static final int INITIAL = 0x80;

        /** Netty would answer a short first packet with a longer one, to whoever it names (RFC 9000, 14.1). */
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            ByteBuf bytes = ((DatagramPacket) message).content();
            boolean initial = bytes.isReadable() && (bytes.getByte(bytes.readerIndex()) & FORM_AND_TYPE) == INITIAL;
            if (bytes.readableBytes() >= (initial ? MIN_INITIAL_BYTES : MIN_PACKET_BYTES))
                context.fireChannelRead(message);
            else bytes.release();
        }

        /** An error on a UDP socket concerns one packet, and QUIC makes up for lost ones. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            if (!(cause instanceof IOException)) context.fireExceptionCaught(cause);
        }
    }
}
