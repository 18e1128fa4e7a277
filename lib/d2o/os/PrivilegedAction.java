package d2o.os;

import java.nio.file.Path;
import java.util.List;

/** One thing that a config asks for and that may take root, spelt out so exactly that doing it leaves no choice. */
public record PrivilegedAction(Kind kind, List<String> arguments) {
    public enum Kind {
        /** A path. */
        READ,
        /** A path. */
        APPEND,
        /** A command, whose output goes where the server's does. */
        RUN,
        /** A command, whose output the server reads. */
        RUN_AND_READ,
        /** An address (empty for all), a port, and whether others may share that. */
        TCP_SOCKET,
        /** A path, an owner, a group and a mode; the last three may be empty. */
        UNIX_SOCKET
    }

    public PrivilegedAction {
        arguments = List.copyOf(arguments);
    }

    public static PrivilegedAction toRead(Path file) {
        return new PrivilegedAction(Kind.READ, List.of(file.toAbsolutePath().toString()));
    }

    public static PrivilegedAction toAppend(Path file) {
        return new PrivilegedAction(Kind.APPEND, List.of(file.toAbsolutePath().toString()));
    }

    /** The file of an action that has one. */
    public Path path() {
        return Path.of(arguments.getFirst());
    }
}
