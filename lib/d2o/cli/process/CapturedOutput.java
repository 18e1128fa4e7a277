package d2o.cli.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.config.ConfigError;
import d2o.loop.ErrorLog;
import d2o.os.Descriptors;
import d2o.os.Libc;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;

/**
 * Turns each line on standard output and standard error into a log entry. It replaces the descriptors themselves,
 * because JRuby and child processes write to those and not to {@code System.out}.
 */
final class CapturedOutput implements AutoCloseable {
    private static final int STDOUT = 1;
    private static final int STDERR = 2;
    private static final int MAX_LINE_BYTES = 32 << 10;

    /** The pipe does not end while a child process that inherited it lives. */
    private static final Duration DRAIN_TIMEOUT = Duration.ofSeconds(1);

    private final int formerOut;
    private final int formerErr;
    private final Thread reader;

    CapturedOutput(ErrorLog log) throws IOException {
        this.formerOut = Libc.call("dup", STDOUT);
        this.formerErr = Libc.call("dup", STDERR);
        Descriptors.Ends ends = Descriptors.pipe();
        InputStream lines = new BufferedInputStream(Descriptors.reading(ends.read()));
        this.reader = Thread.ofPlatform().name("d2o-output").daemon().start(() -> copy(lines, log));
        Libc.call("dup2", ends.write(), STDOUT);
        Libc.call("dup2", ends.write(), STDERR);
        Libc.call("close", ends.write());
    }

    /** Puts the former streams back, and logs what is still in the pipe. */
    @Override
    public void close() throws IOException {
        Libc.call("dup2", formerOut, STDOUT);
        Libc.call("dup2", formerErr, STDERR);
        try {
            reader.join(DRAIN_TIMEOUT);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    private static void copy(InputStream in, ErrorLog log) {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        try (in) {
            for (int octet = in.read(); octet >= 0; octet = in.read()) {
                line.write(octet);
                if (octet != '\n' && line.size() < MAX_LINE_BYTES) continue;
                log.log(line.toString(UTF_8));
                line.reset();
            }
            if (line.size() > 0) log.log(line.toString(UTF_8));
        } catch (IOException e) {
            log.log("cannot read what scripts print: " + ConfigError.reason(e));
        }
    }
}
