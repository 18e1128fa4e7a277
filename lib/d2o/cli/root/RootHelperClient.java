package d2o.cli.root;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import d2o.config.ConfigError;
import d2o.config.User;
import d2o.loop.ErrorLog;
import d2o.os.ChildProcess;
import d2o.os.Descriptors;
import d2o.os.Installation;
import d2o.os.Libc;
import d2o.os.PrivilegedAction;
import d2o.os.Privileges;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The server's side: it uses its own rights, and asks the {@link RootHelper} where those do not reach. */
public final class RootHelperClient implements Privileges, AutoCloseable {
    /**
     * Most servers never ask, so until the first request the helper is only this shell. Its first line comes from the
     * server while that is still root. Signals from the terminal are for the server.
     */
    private static final String LAZY_START = """
            trap '' HUP INT
            read -r actions && read -r start || exit 0
            exec "$@" 3<<END
            $actions
            END
            """;

    private static final int STDIN = 0;
    private static final int AF_UNIX = 1;
    private static final int SOCK_STREAM = 1;
    private static final int SOCK_CLOEXEC = 0x80000;

    private record HelperSocket(int socket, OutputStream requests) {}

    private final ErrorLog log;
    private @Nullable HelperSocket helper;
    private boolean jvmStarted;

    public RootHelperClient(ErrorLog log) {
        this.log = log;
    }

    /**
     * Call it as root, before any script runs. A failure is logged: the server can do without.
     *
     * @param config null if it is not YAML
     */
    public synchronized void startHelper(User user, Collection<PrivilegedAction> actions, @Nullable Path config) {
        if (!System.getProperty("os.name").equals("Linux") || !isRoot()) return;
        try {
            requireTrustedCode(new PathGuard(user));
            helper = spawn(command(user, config));
            send(helper, actions.stream().map(RootHelperProtocol::encode).collect(joining(",")));
        } catch (IOException e) {
            log.log("warning: a reload will be unable to open what takes root: " + ConfigError.reason(e));
            close();
        }
    }

    @Override
    public InputStream read(Path file) throws IOException {
        try {
            return OWN.read(file);
        } catch (AccessDeniedException e) {
            if (!canAsk()) throw e;
            return Descriptors.reading(ask(PrivilegedAction.toRead(file))[0]);
        }
    }

    @Override
    public OutputStream append(Path file) throws IOException {
        try {
            return OWN.append(file);
        } catch (AccessDeniedException e) {
            if (!canAsk()) throw e;
            return Descriptors.writing(ask(PrivilegedAction.toAppend(file))[0]);
        }
    }

    /** Root starts it if it can, as at the start: there is no telling what a command needs. */
    @Override
    public ChildProcess run(PrivilegedAction command) throws IOException {
        try {
            if (canAsk()) return RootCommands.childBehind(ask(command));
        } catch (IOException e) {
            log.log("warning: a command runs with the server's own rights: " + e.getMessage());
        }
        return OWN.run(command);
    }

    @Override
    public OptionalInt listen(PrivilegedAction socket) throws IOException {
        return canAsk() ? OptionalInt.of(ask(socket)[0]) : OptionalInt.empty();
    }

    /** The helper ends with its socket. */
    @Override
    public synchronized void close() {
        try {
            if (helper != null) helper.requests().close();
        } catch (IOException e) {
            log.log("cannot end the privileged helper: " + ConfigError.reason(e));
        }
        helper = null;
    }

    private synchronized boolean canAsk() {
        return helper != null && !isRoot();
    }

    synchronized int[] ask(PrivilegedAction action) throws IOException {
        if (helper == null) throw new IOException("there is no privileged helper");
        try {
            send(helper, (jvmStarted ? "" : "\n") + RootHelperProtocol.encode(action));
        } catch (IOException e) {
            throw new IOException(RootHelperProtocol.ENDED, e);
        }
        jvmStarted = true;
        return RootHelperProtocol.awaitReply(helper.socket());
    }

    private static void send(HelperSocket helper, String line) throws IOException {
        helper.requests().write((line + "\n").getBytes(US_ASCII));
    }

    private static boolean isRoot() {
        return User.currentId() == 0;
    }

    /** The helper loads its code long after the server has begun to take requests. */
    private static void requireTrustedCode(PathGuard guard) throws IOException {
        guard.trustedFile(java());
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            Path code = Path.of(entry);
            if (Files.exists(code)) guard.trustedFile(code);
            else guard.name(code.resolve("absent"));
        }
    }

    private static Path java() {
        return Path.of(System.getProperty("java.home"), "bin", "java");
    }

    private static List<String> command(User user, @Nullable Path config) {
        List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", LAZY_START, "d2o-helper", java().toString()));
        command.addAll(List.of("-Xms8m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"));
        command.addAll(
                List.of("--add-opens=java.base/java.io=ALL-UNNAMED", "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED"));
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "--sun-misc-unsafe-memory-access=allow"));
        command.addAll(List.of(
                "-Dd2o.home=" + Installation.home(), "-Djava.io.tmpdir=" + System.getProperty("java.io.tmpdir")));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), RootHelper.class.getName()));
        command.addAll(List.of(user.name(), "" + user.uid(), "" + user.gid()));
        if (config != null) command.add(config.toString());
        return command;
    }

    /** A process can be given a socket only by inheriting it, so that is our standard input for a moment. */
    private static HelperSocket spawn(List<String> command) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment pair = arena.allocate(JAVA_INT, 2);
            Libc.call("socketpair", AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair);
            int ours = pair.getAtIndex(JAVA_INT, 0);
            int theirs = pair.getAtIndex(JAVA_INT, 1);
            int formerInput = Libc.call("dup", STDIN);
            try {
                Libc.call("dup2", theirs, STDIN);
                new ProcessBuilder(command).inheritIO().start();
            } finally {
                Libc.call("dup2", formerInput, STDIN);
                Libc.call("close", formerInput);
                Libc.call("close", theirs);
            }
            return new HelperSocket(ours, Descriptors.writing(ours));
        }
    }
}
