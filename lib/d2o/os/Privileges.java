package d2o.os;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalInt;

/**
 * Opens what may take root, so that a reload still can once the server has given root up. That works only for a
 * {@link PrivilegedAction} which the config declared while it was compiled. These methods block; their defaults use the process's
 * own rights.
 */
public interface Privileges {
    Privileges OWN = new Privileges() {};

    default InputStream read(Path file) throws IOException {
        return Files.newInputStream(file);
    }

    /** Creates the file if need be. */
    default OutputStream append(Path file) throws IOException {
        return Files.newOutputStream(file, CREATE, APPEND);
    }

    default ChildProcess run(PrivilegedAction command) throws IOException {
        return ChildProcess.of(ChildProcess.builder(command).start());
    }

    /** The descriptor of a listening socket that we failed to bind, for the caller to close; empty if nobody can help. */
    default OptionalInt listen(PrivilegedAction socket) throws IOException {
        return OptionalInt.empty();
    }
}
