package d2o.log;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.os.PrivilegedAction;
import d2o.os.Privileges;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Where a log goes: a file, a listening Unix socket, or {@code | command}. */
public final class LogTarget {
    private static final int FILE_TYPE_BITS = 0xF000;
    private static final int SOCKET_TYPE = 0xC000;

    private final Node node;
    private final String directive;

    /** Opens nothing. {@code directive} is named in errors. */
    public LogTarget(Node node, String directive) {
        this.node = node;
        this.directive = directive;
        if (node.text().isEmpty() || (isCommand() && command().isEmpty()))
            throw node.expected("a path or \"| command\"");
    }

    /** Throws the {@link ConfigError} of a file that could not be opened, without creating it. */
    public void check() {
        if (isCommand() || isStandardStream()) return;
        Path file = node.path().toAbsolutePath();
        if (Files.isDirectory(file)) throw cannotOpen("Is a directory");
        Path existing = Files.exists(file) ? file : file.resolveSibling(".");
        if (!Files.exists(existing)) throw cannotOpen("No such file or directory");
        if (!Files.isWritable(existing)) throw cannotOpen("Permission denied");
    }

    /** The caller closes the stream, which also ends a command. Throws a {@link ConfigError}. */
    public OutputStream open(Privileges privileges) {
        try {
            if (isCommand()) return new ReopeningStream(() -> new CommandInput(privileges.run(privilegedAction())));
            if (isStandardStream()) return standardStream();
            Path file = node.path();
            if (isSocket(file))
                return new ReopeningStream(
                        () -> Channels.newOutputStream(SocketChannel.open(UnixDomainSocketAddress.of(file))));
            return privileges.append(file);
        } catch (IOException e) {
            throw cannotOpen(ConfigError.reason(e));
        }
    }

    /** What {@link #open} may need root for. */
    public PrivilegedAction privilegedAction() {
        return isCommand()
                ? new PrivilegedAction(PrivilegedAction.Kind.RUN, List.of("/bin/sh", "-c", command()))
                : PrivilegedAction.toAppend(node.path());
    }

    /** Whether rotating it means moving it away. */
    public boolean isFile() {
        return !isCommand() && !isStandardStream();
    }

    private boolean isCommand() {
        return node.text().startsWith("|");
    }

    private String command() {
        return node.text().substring(1).strip();
    }

    boolean isStandardStream() {
        return node.text().equals("/dev/stdout") || node.text().equals("/dev/stderr");
    }

    /** These cannot be opened by name when they are sockets, as under systemd. */
    private OutputStream standardStream() {
        return new FileOutputStream(node.text().equals("/dev/stdout") ? FileDescriptor.out : FileDescriptor.err) {
            @Override
            public void close() {}
        };
    }

    private static boolean isSocket(Path file) throws IOException {
        return Files.exists(file) && ((int) Files.getAttribute(file, "unix:mode") & FILE_TYPE_BITS) == SOCKET_TYPE;
    }

    private ConfigError cannotOpen(String reason) {
        return node.error("cannot open " + this + ": " + reason).in(directive);
    }

    @Override
    public String toString() {
        return node.text();
    }
}
