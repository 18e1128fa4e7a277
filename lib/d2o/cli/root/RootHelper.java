package d2o.cli.root;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import d2o.config.ConfigError;
import d2o.config.User;
import d2o.os.Descriptors;
import d2o.os.Libc;
import d2o.os.PrivilegedAction;
import d2o.server.listen.SocketFile;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The process that stays root. Descriptor 0 is its socket to the server, and it ends when that closes. Descriptor 3
 * holds the actions that the config named at the start. Arguments: {@code USER UID GID [CONFIG]}.
 */
final class RootHelper {
    private static final int SERVER = 0;
    private static final int MAX_REQUEST_BYTES = 1 << 20;
    private static final int BACKLOG = 65_535;
    private static final int IPPROTO_IPV6 = 41;
    private static final int IPV6_V6ONLY = 26;

    private final PathGuard guard;
    private final AllowedActions allowed;
    private final RootCommands commands = new RootCommands();

    private RootHelper(PathGuard guard, AllowedActions allowed) {
        this.guard = guard;
        this.allowed = allowed;
    }

    static void main(String[] arguments) throws IOException {
        PathGuard guard = new PathGuard(
                new User(null, arguments[0], Integer.parseInt(arguments[1]), Integer.parseInt(arguments[2])));
        List<PrivilegedAction> atStart;
        try (InputStream in = Descriptors.reading(3)) {
            atStart = Arrays.stream(String.valueOf(line(in, Integer.MAX_VALUE)).split(",", -1))
                    .filter(action -> !action.isEmpty())
                    .map(RootHelperProtocol::decode)
                    .toList();
        }
        Path config = arguments.length > 3 ? Path.of(arguments[3]) : null;
        new RootHelper(guard, new AllowedActions(atStart, config, guard)).serve();
    }

    private void serve() throws IOException {
        for (String request; (request = line(System.in, MAX_REQUEST_BYTES)) != null; ) {
            try {
                PrivilegedAction action = RootHelperProtocol.decode(request);
                allowed.require(action);
                perform(action);
            } catch (IOException e) {
                RootHelperProtocol.refuse(SERVER, ConfigError.reason(e));
            } catch (RuntimeException e) {
                RootHelperProtocol.refuse(
                        SERVER, "the privileged helper failed: " + e.getClass().getName());
            }
        }
    }

    private void perform(PrivilegedAction action) throws IOException {
        switch (action.kind()) {
            case READ -> read(guard.file(action.path()));
            case APPEND -> append(guard.name(action.path()));
            case RUN, RUN_AND_READ -> commands.start(action, SERVER);
            case TCP_SOCKET -> listen(action.arguments());
            case UNIX_SOCKET -> listen(SocketFile.of(action));
        }
    }

    private static void read(Path file) throws IOException {
        requireNoSpecialFile(file);
        try (FileChannel opened = FileChannel.open(file)) {
            RootHelperProtocol.grant(SERVER, Descriptors.of(opened));
        }
    }

    /** Logs often lie in a folder of the user's, so what counts is the file that did get opened. */
    private static void append(Path file) throws IOException {
        requireNoSpecialFile(file);
        try (FileChannel opened = FileChannel.open(file, CREATE, APPEND, NOFOLLOW_LINKS)) {
            Path itself = Path.of("/proc/self/fd/" + Descriptors.of(opened));
            if (!Files.isRegularFile(itself) || (int) Files.getAttribute(itself, "unix:nlink") != 1) {
                throw new IOException("it takes root, and root appends to no file that has a second name");
            }
            RootHelperProtocol.grant(SERVER, Descriptors.of(opened));
        }
    }

    private static void requireNoSpecialFile(Path file) throws IOException {
        if (Files.exists(file, NOFOLLOW_LINKS) && !Files.isRegularFile(file, NOFOLLOW_LINKS)) {
            throw new IOException("it takes root, and " + file + " is not a regular file");
        }
    }

    private static void listen(List<String> arguments) throws IOException {
        InetAddress address = arguments.get(0).isEmpty() ? null : InetAddress.ofLiteral(arguments.get(0));
        try (Arena arena = Arena.ofConfined();
                ServerSocketChannel socket = address instanceof Inet4Address
                        ? ServerSocketChannel.open(StandardProtocolFamily.INET)
                        : ServerSocketChannel.open()) {
            if (address instanceof Inet6Address) {
                var on = arena.allocateFrom(JAVA_INT, 1);
                Libc.call("setsockopt", Descriptors.of(socket), IPPROTO_IPV6, IPV6_V6ONLY, on, Integer.BYTES);
            }
            socket.setOption(StandardSocketOptions.SO_REUSEPORT, Boolean.parseBoolean(arguments.get(2)));
            socket.bind(new InetSocketAddress(address, Integer.parseInt(arguments.get(1))), BACKLOG);
            RootHelperProtocol.grant(SERVER, Descriptors.of(socket.configureBlocking(false)));
        }
    }

    private void listen(SocketFile file) throws IOException {
        guard.requireSafeToCreate(file.path());
        file.clearStale();
        try (ServerSocketChannel socket = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            socket.bind(UnixDomainSocketAddress.of(file.path()), BACKLOG);
            file.applyOwnerAndMode();
            RootHelperProtocol.grant(SERVER, Descriptors.of(socket.configureBlocking(false)));
        }
    }

    /** Null at the end of the stream. */
    private static @Nullable String line(InputStream in, int limit) throws IOException {
        StringBuilder line = new StringBuilder();
        for (int octet = in.read(); octet != '\n'; octet = in.read()) {
            if (octet < 0) return null;
            if (line.length() == limit) throw new IOException("the server sent a request of over " + limit + " bytes");
            line.append((char) octet);
        }
        return line.toString();
    }
}
