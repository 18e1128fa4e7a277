package d2o.cli.process;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.log.LogTarget;
import d2o.log.QueuedOutput;
import d2o.log.StreamErrorLog;
import d2o.loop.ErrorLog;
import d2o.os.Privileges;
import d2o.os.StandardStream;
import d2o.server.ProcessSettings;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The process's error log: standard error, or else the {@code error-log}, which then gets both standard streams too. */
final class ErrorOutput implements AutoCloseable {
    private static final String DIRECTIVE = "error-log";

    /** A stream that can be replaced while the log's thread writes to it. */
    private static final class Reopenable extends FilterOutputStream {
        Reopenable(OutputStream first) {
            super(first);
        }

        @Override
        public synchronized void write(byte[] bytes, int offset, int length) throws IOException {
            out.write(bytes, offset, length);
        }

        synchronized void replace(OutputStream next) throws IOException {
            try (var _ = out) {
                out = next;
            }
        }

        @Override
        public void close() throws IOException {
            out.close();
        }
    }

    private final Optional<LogTarget> target;
    private final @Nullable Reopenable opened;
    private final StreamErrorLog log;
    private @Nullable CapturedOutput captured;
    private @Nullable QueuedOutput queuedOut;
    private @Nullable QueuedOutput queuedErr;

    /** @param inProgram whether a Ruby program runs the server, and goes on printing after it */
    ErrorOutput(Scope global, boolean inProgram) {
        Optional<Node> name = global.get(ProcessSettings.ERROR_LOG);
        this.target = target(global);
        target.filter(LogTarget::isFile).ifPresent(file -> global.declare(file.privilegedAction()));
        this.opened =
                target.map(each -> new Reopenable(each.open(Privileges.OWN))).orElse(null);
        // Not System.err, whose lock a Fiber may hold.
        this.log = new StreamErrorLog(opened == null ? new FileOutputStream(FileDescriptor.err) : opened);
        // A log that is itself a standard stream would feed on its own output.
        if (name.isPresent() && !name.get().text().matches("/dev/std(out|err)")) capture();
        // A daemon's streams lead nowhere, once it has told its parent through them that it is ready.
        if (captured == null && !Daemon.isThisProcess()) {
            this.queuedOut = queue(StandardStream.OUT, "/dev/stdout", inProgram);
            this.queuedErr = queue(StandardStream.ERR, "/dev/stderr", inProgram);
        }
    }

    /** Null for a file, which has no reader to wait for. */
    private @Nullable QueuedOutput queue(StandardStream stream, String device, boolean inProgram) {
        return Files.isRegularFile(Path.of(device)) ? null : new QueuedOutput(stream, log, inProgram);
    }

    private void capture() {
        try {
            this.captured = new CapturedOutput(log);
        } catch (IOException e) {
            log.log("what scripts print will not reach this log: " + ConfigError.reason(e));
        }
    }

    static void check(Scope global) {
        target(global).ifPresent(LogTarget::check);
    }

    ErrorLog log() {
        return log;
    }

    /** Opens the file by its name again, as it may have been rotated. A failure keeps the one that is open. */
    void reopen(Privileges privileges) {
        if (opened == null || target.filter(LogTarget::isFile).isEmpty()) return;
        try {
            opened.replace(target.orElseThrow().open(privileges));
        } catch (ConfigError e) {
            log.log(e.report());
        } catch (IOException e) {
            log.log(DIRECTIVE + ": " + ConfigError.reason(e));
        }
    }

    @Override
    public void close() {
        try (opened;
                log;
                var _ = queuedErr;
                var _ = queuedOut) {
            if (captured != null) captured.close();
        } catch (IOException e) {
            System.err.println(DIRECTIVE + ": " + ConfigError.reason(e));
        }
    }

    private static Optional<LogTarget> target(Scope global) {
        return global.get(ProcessSettings.ERROR_LOG).map(node -> new LogTarget(node, DIRECTIVE));
    }
}
