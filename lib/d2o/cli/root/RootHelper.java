package d2o.cli.root;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import d2o.config.ConfigError;
import d2o.config.User;
import d2o.os.Descriptors;
import d2o.os.Libc;
import d2o.os.PrivilegedAction;
import d2o.server.listen.ListenAddress;
import d2o.server.listen.ReservedSocket;
import d2o.server.listen.SocketFile;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.nio.channels.FileChannel;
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
            case TCP_SOCKET -> listen(reserve(action.arguments()));
            case UNIX_SOCKET -> listen(reserve(SocketFile.of(action)));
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

    private static ReservedSocket reserve(List<String> arguments) throws IOException {
        InetAddress address = arguments.get(0).isEmpty() ? null : InetAddress.ofLiteral(arguments.get(0));
        var endpoint = new ListenAddress.Tcp(address, Integer.parseInt(arguments.get(1)), 0);
        return ReservedSocket.of(endpoint, Boolean.parseBoolean(arguments.get(2)));
    }

    private ReservedSocket reserve(SocketFile file) throws IOException {
        guard.requireSafeToCreate(file.path());
        return ReservedSocket.of(file);
    }

    private static void listen(ReservedSocket socket) throws IOException {
        int descriptor;
        try {
            descriptor = socket.listen();
        } finally {
            socket.release();
        }
        try {
            RootHelperProtocol.grant(SERVER, descriptor);
        } finally {
            Libc.call("close", descriptor);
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
