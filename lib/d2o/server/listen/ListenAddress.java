package d2o.server.listen;

import static java.util.Objects.requireNonNull;

import d2o.config.Node;
import d2o.core.settings.Settings;
import d2o.os.PrivilegedAction;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Where one socket listens. All {@code listen} values with equal endpoints share that socket. */
public sealed interface ListenAddress {
    /**
     * @param address null for all addresses of both families
     * @param rank counts the listeners on port 0, each of which gets a port of its own; otherwise 0
     */
    record Tcp(@Nullable InetAddress address, int port, int rank) implements ListenAddress {
        /** One socket for both families would take the port from a listener that names one of them. */
        @Override
        public List<ListenAddress> beside(Set<ListenAddress> others) {
            List<ListenAddress> families = List.of(
                    new Tcp(InetAddress.ofLiteral("0.0.0.0"), port, rank),
                    new Tcp(InetAddress.ofLiteral("::"), port, rank));
            return address == null && families.stream().anyMatch(others::contains) ? families : List.of(this);
        }

        @Override
        public String toString() {
            return address == null
                    ? "port " + port
                    : NetUtil.toSocketAddressString(NetUtil.toAddressString(address), port);
        }
    }

    /** The UDP port of that address and number. */
    record Udp(Tcp address) implements ListenAddress {
        @Override
        public List<ListenAddress> beside(Set<ListenAddress> others) {
            Set<ListenAddress> addresses = new HashSet<>();
            for (ListenAddress other : others) {
                if (other instanceof Udp udp) addresses.add(udp.address);
            }
            return over(address.beside(addresses));
        }

        @Override
        public String toString() {
            return address + " (UDP)";
        }

        private static List<ListenAddress> over(List<ListenAddress> addresses) {
            return addresses.stream()
                    .<ListenAddress>map(each -> new Udp((Tcp) each))
                    .toList();
        }
    }

    record Unix(Path path) implements ListenAddress {
        @Override
        public String toString() {
            return path.toString();
        }
    }

    /** The endpoints that must stand in for this one, so that the others can be bound too. */
    default List<ListenAddress> beside(Set<ListenAddress> others) {
        return List.of(this);
    }

    /** What it takes to listen here, unless on UDP, with the options of the first {@code listen} for it. */
    default PrivilegedAction privilegedAction(ListenOptions first, Settings global) {
        if (!(this instanceof Tcp tcp))
            return requireNonNull(first.socketFile()).privilegedAction();
        String address = tcp.address() == null ? "" : tcp.address().getHostAddress();
        return new PrivilegedAction(
                PrivilegedAction.Kind.TCP_SOCKET,
                List.of(address, "" + tcp.port(), "" + global.get(ListenDirectives.REUSE_PORT)));
    }

    /** A host name stands for each of its addresses. */
    static List<ListenAddress> of(ListenOptions listen, int earlierOnPortZero) {
        SocketFile file = listen.socketFile();
        if (file != null) return List.of(new Unix(file.path().toAbsolutePath().normalize()));
        List<ListenAddress> addresses = addresses(listen, earlierOnPortZero);
        return listen.quic() == null ? addresses : Udp.over(addresses);
    }

    private static List<ListenAddress> addresses(ListenOptions listen, int earlierOnPortZero) {
        int port = listen.portNumber();
        int rank = port == 0 ? earlierOnPortZero : 0;
        Node host = listen.host();
        if (host == null) return List.of(new Tcp(null, port, rank));
        if (host.text().isEmpty()) throw host.expected("an address or a host name");
        try {
            return Arrays.stream(InetAddress.getAllByName(host.text()))
                    .distinct()
                    .<ListenAddress>map(address -> new Tcp(address, port, rank))
                    .toList();
        } catch (UnknownHostException _) {
            throw host.error("cannot find the address of \"" + host.text() + '"');
        }
    }
}
