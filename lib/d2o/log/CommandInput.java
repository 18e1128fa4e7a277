package d2o.log;

import d2o.os.ChildProcess;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.time.Duration;

/** The standard input of a shell command that takes a log. */
final class CommandInput extends FilterOutputStream {
    private static final Duration EXIT_TIMEOUT = Duration.ofSeconds(3);

    private final ChildProcess child;

    CommandInput(ChildProcess child) {
        super(child.input());
        this.child = child;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        out.write(bytes, offset, length);
    }

    /** Ends the input and lets the command finish. One that does not is terminated, with its children. */
    @Override
    public void close() {
        // Closing waits for a write in progress, which a command that has stopped reading never completes.
        Thread.ofPlatform().name("d2o-log-closer").daemon().start(this::endInput);
        if (!child.awaitExit(EXIT_TIMEOUT)) child.terminator().run();
    }

    private void endInput() {
        try (var _ = child.output()) {
            out.close();
        } catch (IOException _) {
            // The command has gone, and the writes that failed have been reported.
        }
    }
}
