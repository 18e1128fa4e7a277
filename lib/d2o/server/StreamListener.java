package d2o.server;

import static java.util.Objects.requireNonNull;

import d2o.config.ConfigError;
import d2o.core.settings.Settings;
import d2o.loop.IoTransport;
import d2o.loop.Platform;
import d2o.os.PrivilegedAction;
import d2o.server.listen.BoundListener;
import d2o.server.listen.CurrentListenerConfig;
import d2o.server.listen.ListenAddress;
import d2o.server.listen.ListenDirectives;
import d2o.server.listen.ListenerConfig;
import d2o.server.listen.ReservedSocket;
import d2o.server.listen.SocketFile;
import d2o.server.listen.Sockets;
import d2o.server.listen.TcpSockets;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.ServerChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Files;
import org.jspecify.annotations.Nullable;

/** One listening socket. It passes what it accepts to the {@link Acceptor}. */
final class StreamListener extends ChannelInboundHandlerAdapter implements BoundListener {
    private static final int FIRST_UNPRIVILEGED_PORT = 1024;

    private final Acceptor acceptor;
    private final Platform platform;
    private final IoTransport io;
    private final CurrentListenerConfig currentConfig;
    private @Nullable ReservedSocket reservation;
    private volatile @Nullable ServerChannel channel;
    private volatile @Nullable SocketAddress address;
    private boolean inherited;

    /** Opens nothing before {@link #reserve} or {@link #listen}. */
    StreamListener(Acceptor acceptor, ListenerConfig listenerConfig, Platform platform) {
        this.acceptor = acceptor;
        this.currentConfig = new CurrentListenerConfig(listenerConfig);
        this.platform = platform;
        this.io = platform.io();
    }

    /** Takes the address, where connections are refused until {@link #listen}. Throws a {@code ConfigError}. */
    void reserve(Settings global) {
        try {
            reservation = listenerConfig().endpoint() instanceof ListenAddress.Tcp tcp
                    ? ReservedSocket.of(tcp, global.get(ListenDirectives.REUSE_PORT))
                    : ReservedSocket.of(requireNonNull(listenerConfig().listen().socketFile()));
        } catch (IOException e) {
            throw cannotListen(e);
        }
    }

    /**
     * Lets clients connect, and wait. Throws a {@code ConfigError}.
     *
     * @param hasLeftRoot whether the reservation is root's, which nobody else may be able to bind again
     */
    void listen(Settings global, boolean hasLeftRoot) {
        ReservedSocket reserved = reservation;
        try {
            ServerChannel opened;
            if (reserved != null && hasLeftRoot) {
                address = addressOf(reserved.address());
                opened = inherit(reserved.listen());
            } else {
                if (reserved != null) reserved.release();
                opened = open(global);
                address = addressOf(opened.localAddress());
            }
            channel = opened;
            opened.pipeline().addLast(this);
        } catch (IOException e) {
            throw cannotListen(e);
        }
    }

    private SocketAddress addressOf(SocketAddress bound) {
        return switch (listenerConfig().endpoint()) {
            case ListenAddress.Unix unix -> UnixDomainSocketAddress.of(unix.path());
            case ListenAddress.Tcp tcp when inherited -> new InetSocketAddress(tcp.address(), tcp.port());
            default -> bound;
        };
    }

    private ConfigError cannotListen(IOException cause) {
        return listenerConfig()
                .listen()
                .port()
                .error("cannot listen on " + listenerConfig().endpoint() + ": " + Sockets.reason(cause))
                .in("listen");
    }

    private ServerChannel open(Settings global) throws IOException {
        ServerChannel own = listenerConfig().endpoint() instanceof ListenAddress.Tcp tcp
                ? TcpSockets.open(io, tcp, global.get(ListenDirectives.REUSE_PORT))
                : io.unixServer().newChannel();
        try {
            bind(own);
            return own;
        } catch (IOException e) {
            close(own);
            if (listenerConfig().endpoint() instanceof ListenAddress.Tcp tcp
                    && (tcp.port() == 0 || tcp.port() >= FIRST_UNPRIVILEGED_PORT)) throw e;
            PrivilegedAction action = listenerConfig()
                    .endpoint()
                    .privilegedAction(listenerConfig().listen(), global);
            return inherit(platform.privileges().listen(action).orElseThrow(() -> e));
        }
    }

    private void bind(ServerChannel own) throws IOException {
        own.config().setAutoRead(false);
        setReceiveBuffer(own);
        Sockets.await(acceptor.eventLoop().register(own));
        SocketFile file = listenerConfig().listen().socketFile();
        if (file != null) {
            file.clearStale();
            Sockets.await(own.bind(io.unixAddress(file.path().toString())));
            file.applyOwnerAndMode();
        } else if (listenerConfig().endpoint() instanceof ListenAddress.Tcp tcp) {
            Sockets.await(own.bind(new InetSocketAddress(tcp.address(), tcp.port())));
        }
    }

    private ServerChannel inherit(int socket) throws IOException {
        inherited = true;
        boolean unix = listenerConfig().endpoint() instanceof ListenAddress.Unix;
        ServerChannel host = (unix ? io.unixServer() : io.tcpServer()).newChannel();
        host.config().setAutoRead(false);
        try {
            InheritedSocket.into(host, socket, unix, io, acceptor.eventLoop());
            setReceiveBuffer(host);
            return host;
        } catch (IOException e) {
            close(host);
            throw e;
        }
    }

    /** The receive window is agreed before a connection is accepted. */
    private void setReceiveBuffer(ServerChannel socket) {
        int bytes = listenerConfig().listen().receiveBuffer();
        if (bytes > 0) socket.config().setOption(ChannelOption.SO_RCVBUF, bytes);
    }

    @Override
    public CurrentListenerConfig currentConfig() {
        return currentConfig;
    }

    private ListenerConfig listenerConfig() {
        return currentConfig.listenerConfig();
    }

    /** Gives a socket that stays the owner and the mode that the next config wants. */
    void updateSocketFile(ListenerConfig next) {
        SocketFile file = next.listen().socketFile();
        if (file == null || file.equals(listenerConfig().listen().socketFile())) return;
        try {
            file.applyOwnerAndMode();
        } catch (IOException e) {
            platform.errorLog()
                    .log("the owner or mode of %s has changed, which takes a restart: %s"
                            .formatted(file.path(), ConfigError.reason(e)));
        }
    }

    @Override
    public SocketAddress address() {
        return requireNonNull(address);
    }

    @Override
    public String url() {
        if (!(address() instanceof InetSocketAddress tcp))
            return "unix:" + listenerConfig().endpoint();
        return Sockets.url(listenerConfig().listen().tls() == null ? "http" : "https", tcp);
    }

    @Override
    public void setAccepting(boolean accepting) {
        requireNonNull(channel).config().setAutoRead(accepting);
    }

    @Override
    public void close() {
        if (reservation != null) reservation.release();
        ServerChannel opened = channel;
        if (opened != null) close(opened);
    }

    private void close(ServerChannel socket) {
        boolean bound = socket.isActive();
        socket.close().awaitUninterruptibly();
        // The native transports remove a file that they bound themselves.
        if (bound
                && (io == IoTransport.NIO || inherited)
                && listenerConfig().endpoint() instanceof ListenAddress.Unix unix) {
            try {
                Files.deleteIfExists(unix.path());
            } catch (IOException _) {
                // We may have given up the right to. The next start replaces it.
            }
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        Channel accepted = (Channel) message;
        if (TcpSockets.isOfOtherFamily(accepted, listenerConfig().endpoint()))
            accepted.unsafe().closeForcibly();
        else acceptor.accepted(accepted, currentConfig);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        acceptor.failed("cannot accept on " + listenerConfig().endpoint() + ": " + Sockets.reason(cause));
    }
}
