package d2o.cli.process;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.loop.ErrorLog;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The {@code pid-file}. It stays open, so that it can at least be emptied once we may no longer remove it. */
final class PidFile implements AutoCloseable {
    private record Opened(Node name, FileChannel file) {}

    private final String content = ProcessHandle.current().pid() + "\n";
    private final ErrorLog log;
    private @Nullable Opened opened;
    private boolean written;

    PidFile(ErrorLog log) {
        this.log = log;
    }

    static void check(Node name) {
        if (Files.isDirectory(name.path())) throw cannotWrite(name, "Is a directory");
        if (!Files.isDirectory(name.path().toAbsolutePath().resolveSibling(".")))
            throw cannotWrite(name, "No such file or directory");
    }

    /** Takes the rights to the file, and leaves its content to a server that may still be running. */
    void open(Node name) {
        try {
            // Root must not follow a link that the server's own account may have left here.
            opened = new Opened(name, FileChannel.open(name.path(), CREATE, WRITE, NOFOLLOW_LINKS));
        } catch (IOException e) {
            throw cannotWrite(name, ConfigError.reason(e));
        }
    }

    /** Call it once the start has succeeded. */
    void write() {
        if (opened == null) return;
        Node name = opened.name();
        try {
            // A predecessor removes the file when it ends.
            if (Files.notExists(name.path())) {
                opened.file().close();
                open(name);
            }
            opened.file().truncate(0).write(US_ASCII.encode(content));
            written = true;
        } catch (IOException e) {
            throw cannotWrite(name, ConfigError.reason(e));
        }
    }

    @Override
    public void close() {
        if (opened == null) return;
        Path path = opened.name().path();
        try (FileChannel file = opened.file()) {
            if (!written && file.size() > 0) return;
            // A successor may have put its own id there while we were finishing our requests.
            if (written && Files.isReadable(path) && !Files.readString(path).equals(content)) return;
            if (!path.toFile().delete()) file.truncate(0);
        } catch (IOException e) {
            log.log("cannot remove " + path + ": " + ConfigError.reason(e));
        }
    }

    private static ConfigError cannotWrite(Node name, String reason) {
        return name.error("cannot write " + name.text() + ": " + reason).in("pid-file");
    }
}
