package d2o.server;

import static java.util.Objects.requireNonNull;

import d2o.config.ConfigError;
import d2o.core.Io;
import d2o.core.Need;
import d2o.core.Platform;
import d2o.core.Settings;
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
final class Listener extends ChannelInboundHandlerAdapter implements Port {
    private static final int FIRST_UNPRIVILEGED_PORT = 1024;

    private final Acceptor acceptor;
    private final Platform platform;
    private final Io io;
    private final Frontage frontage;
    private @Nullable Reservation reservation;
    private volatile @Nullable ServerChannel channel;
    private volatile @Nullable SocketAddress address;
    private boolean transplanted;

    /** Opens nothing before {@link #reserve} or {@link #listen}. */
    Listener(Acceptor acceptor, Entrance entrance, Platform platform) {
        this.acceptor = acceptor;
        this.frontage = new Frontage(entrance);
        this.platform = platform;
        this.io = platform.io();
    }

    /** Takes the address, where connections are refused until {@link #listen}. Throws a {@code ConfigError}. */
    void reserve(Settings global) {
        try {
            reservation = entrance().endpoint() instanceof Endpoint.Tcp tcp
                    ? Reservation.of(tcp, global.get(Listening.REUSE_PORT))
                    : Reservation.of(requireNonNull(entrance().listen().socketFile()));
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
        Reservation reserved = reservation;
        try {
            ServerChannel opened;
            if (reserved != null && hasLeftRoot) {
                address = addressOf(reserved.address());
                opened = transplant(reserved.listen());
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
        return switch (entrance().endpoint()) {
            case Endpoint.Unix unix -> UnixDomainSocketAddress.of(unix.path());
            case Endpoint.Tcp tcp when transplanted -> new InetSocketAddress(tcp.address(), tcp.port());
            default -> bound;
        };
    }

    private ConfigError cannotListen(IOException cause) {
        return entrance()
                .listen()
                .port()
                .error("cannot listen on " + entrance().endpoint() + ": " + Sockets.reason(cause))
                .in("listen");
    }

    private ServerChannel open(Settings global) throws IOException {
        ServerChannel own = entrance().endpoint() instanceof Endpoint.Tcp tcp
                ? TcpSockets.open(io, tcp, global.get(Listening.REUSE_PORT))
                : io.unixServer().newChannel();
        try {
            bind(own);
            return own;
        } catch (IOException e) {
            close(own);
            if (entrance().endpoint() instanceof Endpoint.Tcp tcp
                    && (tcp.port() == 0 || tcp.port() >= FIRST_UNPRIVILEGED_PORT)) throw e;
            Need need = entrance().endpoint().need(entrance().listen(), global);
            return transplant(platform.privileges().listen(need).orElseThrow(() -> e));
        }
    }

    private void bind(ServerChannel own) throws IOException {
        own.config().setAutoRead(false);
        setReceiveBuffer(own);
        Sockets.await(acceptor.eventLoop().register(own));
        SocketFile file = entrance().listen().socketFile();
        if (file != null) {
            file.clearStale();
            Sockets.await(own.bind(io.unixAddress(file.path().toString())));
            file.applyOwnerAndMode();
        } else if (entrance().endpoint() instanceof Endpoint.Tcp tcp) {
            Sockets.await(own.bind(new InetSocketAddress(tcp.address(), tcp.port())));
        }
    }

    private ServerChannel transplant(int socket) throws IOException {
        transplanted = true;
        boolean unix = entrance().endpoint() instanceof Endpoint.Unix;
        ServerChannel host = (unix ? io.unixServer() : io.tcpServer()).newChannel();
        host.config().setAutoRead(false);
        try {
            Transplant.into(host, socket, unix, io, acceptor.eventLoop());
            setReceiveBuffer(host);
            return host;
        } catch (IOException e) {
            close(host);
            throw e;
        }
    }

    /** The receive window is agreed before a connection is accepted. */
    private void setReceiveBuffer(ServerChannel socket) {
        int bytes = entrance().listen().receiveBuffer();
        if (bytes > 0) socket.config().setOption(ChannelOption.SO_RCVBUF, bytes);
    }

    @Override
    public Frontage frontage() {
        return frontage;
    }

    private Entrance entrance() {
        return frontage.entrance();
    }

    /** Gives a socket that stays the owner and the mode that the next config wants. */
    void updateSocketFile(Entrance next) {
        SocketFile file = next.listen().socketFile();
        if (file == null || file.equals(entrance().listen().socketFile())) return;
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
            return "unix:" + entrance().endpoint();
        return Sockets.url(entrance().listen().tls() == null ? "http" : "https", tcp);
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
        if (bound && (io == Io.NIO || transplanted) && entrance().endpoint() instanceof Endpoint.Unix unix) {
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
        if (TcpSockets.isOfOtherFamily(accepted, entrance().endpoint()))
            accepted.unsafe().closeForcibly();
        else acceptor.accepted(accepted, frontage);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        acceptor.failed("cannot accept on " + entrance().endpoint() + ": " + Sockets.reason(cause));
    }
}
