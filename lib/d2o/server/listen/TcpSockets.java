package d2o.server.listen;

import d2o.loop.IoTransport;
import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.unix.IntegerUnixChannelOption;
import io.netty.channel.unix.UnixChannelOption;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.spi.SelectorProvider;

/** Listening TCP sockets. Java's serve both IP families, whereas {@code 0.0.0.0} and {@code ::} each mean one. */
public final class TcpSockets {
    static final int IPPROTO_IPV6 = 41;
    static final int IPV6_V6ONLY = 26;

    public static final ChannelOption<Integer> IPV6_ONLY =
            new IntegerUnixChannelOption("IPV6_V6ONLY", IPPROTO_IPV6, IPV6_V6ONLY);

    private TcpSockets() {}

    public static ServerChannel open(IoTransport io, ListenAddress.Tcp endpoint, boolean reusePort) {
        ServerChannel channel = endpoint.address() instanceof Inet4Address
                ? openIpv4(io)
                : io.tcpServer().newChannel();
        channel.config().setOption(ChannelOption.SO_REUSEADDR, true);
        if (reusePort)
            channel.config()
                    .setOption(
                            io == IoTransport.NIO
                                    ? NioChannelOption.of(StandardSocketOptions.SO_REUSEPORT)
                                    : UnixChannelOption.SO_REUSEPORT,
                            true);
        if (endpoint.address() instanceof Inet6Address && io != IoTransport.NIO) {
            channel.config().setOption(IPV6_ONLY, 1);
        }
        return channel;
    }

    /** Netty cannot keep io_uring to IPv4, nor NIO to IPv6, so there the other family is turned away afterwards. */
    public static boolean isOfOtherFamily(Channel accepted, ListenAddress endpoint) {
        return endpoint instanceof ListenAddress.Tcp tcp
                && tcp.address() != null
                && accepted.remoteAddress() instanceof InetSocketAddress peer
                && (peer.getAddress() instanceof Inet4Address) != (tcp.address() instanceof Inet4Address);
    }

    private static ServerChannel openIpv4(IoTransport io) {
        return switch (io) {
            case IO_URING -> io.tcpServer().newChannel();
            case EPOLL -> new EpollServerSocketChannel(SocketProtocolFamily.INET);
            case NIO -> new NioServerSocketChannel(SelectorProvider.provider(), SocketProtocolFamily.INET);
        };
    }
}
