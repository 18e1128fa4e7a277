package d2o.server.listen;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.net.StandardSocketOptions.SO_REUSEADDR;
import static java.net.StandardSocketOptions.SO_REUSEPORT;

import d2o.os.Descriptors;
import d2o.os.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import org.jspecify.annotations.Nullable;

/**
 * A socket that is bound but does not listen: the address is ours, and connections are refused. Java's and Netty's
 * server sockets do both in one step, so this is a client socket.
 */
public final class ReservedSocket {
    private static final int BACKLOG = 65_535;

    private final SocketChannel socket;
    private final @Nullable SocketFile file;

    private ReservedSocket(SocketChannel socket, @Nullable SocketFile file) {
        this.socket = socket;
        this.file = file;
    }

    public static ReservedSocket of(SocketFile file) throws IOException {
        file.clearStale();
        ReservedSocket reservation = new ReservedSocket(SocketChannel.open(StandardProtocolFamily.UNIX), file);
        try {
            reservation.socket.bind(UnixDomainSocketAddress.of(file.path()));
            file.applyOwnerAndMode();
            return reservation;
        } catch (IOException e) {
            reservation.release();
            throw e;
        }
    }

    public static ReservedSocket of(ListenAddress.Tcp endpoint, boolean reusePort) throws IOException {
        SocketChannel socket = endpoint.address() instanceof Inet4Address
                ? SocketChannel.open(StandardProtocolFamily.INET)
                : SocketChannel.open();
        try {
            if (reusePort) socket.setOption(SO_REUSEPORT, true);
            // Without the launcher's flags "::" would take IPv4 too, so it is left for the listener to bind.
            if (!(endpoint.address() instanceof Inet6Address) || keepToIpv6(socket)) {
                bindAlone(socket, new InetSocketAddress(endpoint.address(), endpoint.port()));
            }
            return new ReservedSocket(socket, null);
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    public SocketAddress address() throws IOException {
        return socket.getLocalAddress();
    }

    /** Makes this very socket listen, and returns its descriptor for the caller to close. */
    public int listen() throws IOException {
        // Connections inherit it, and would otherwise keep the next start from binding.
        if (file == null) socket.setOption(SO_REUSEADDR, true);
        int descriptor = Descriptors.of(socket.configureBlocking(false));
        Libc.call("listen", descriptor, BACKLOG);
        int copy = Libc.call("dup", descriptor);
        socket.close();
        return copy;
    }

    /** Frees the address, unless {@link #listen} has passed it on. */
    public void release() {
        try (socket) {
            if (file != null && socket.isOpen() && socket.getLocalAddress() instanceof UnixDomainSocketAddress bound) {
                if (!bound.getPath().toString().isEmpty()) Files.deleteIfExists(file.path());
            }
        } catch (IOException _) {
            // We may have given up the right to remove the file. The next start replaces it.
        }
    }

    /** Sockets that do not listen may share a port while both have SO_REUSEADDR, and a second start must fail. */
    private static void bindAlone(SocketChannel socket, InetSocketAddress address) throws IOException {
        try {
            socket.bind(address);
        } catch (BindException _) {
            // The connections of the last run may linger.
            socket.setOption(SO_REUSEADDR, true).bind(address).setOption(SO_REUSEADDR, false);
        }
    }

    private static boolean keepToIpv6(SocketChannel socket) throws IOException {
        if (!Descriptors.areReachable()) return false;
        try (Arena arena = Arena.ofConfined()) {
            Libc.call(
                    "setsockopt",
                    Descriptors.of(socket),
                    TcpSockets.IPPROTO_IPV6,
                    TcpSockets.IPV6_V6ONLY,
                    arena.allocateFrom(JAVA_INT, 1),
                    Integer.BYTES);
        }
        return true;
    }
}
