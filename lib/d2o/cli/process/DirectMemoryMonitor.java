package d2o.cli.process;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.buffer.UnpooledByteBufAllocator;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Ends the process when network buffers stay used up, as the JVM itself does only for the heap. A passing shortage
 * costs just the connections that run into it, and closing those may well end it.
 */
final class DirectMemoryMonitor implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(1);
    private static final int FAILURES_IN_A_ROW = 3;

    /** About what the pool of buffers takes when it grows. */
    private static final int PROBE_BYTES = 2 << 20;

    private final ErrorOutput output;
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().name("d2o-memory").daemon().factory());
    private int failures;

    DirectMemoryMonitor(ErrorOutput output) {
        this.output = output;
        thread.scheduleWithFixedDelay(this::probe, INTERVAL.toMillis(), INTERVAL.toMillis(), MILLISECONDS);
    }

    @Override
    public void close() {
        thread.close();
    }

    private void probe() {
        try {
            UnpooledByteBufAllocator.DEFAULT.directBuffer(PROBE_BYTES).release();
            failures = 0;
        } catch (OutOfMemoryError e) {
            if (++failures == FAILURES_IN_A_ROW) exit(e);
        }
    }

    /** Without a graceful stop, which would need buffers. */
    private void exit(OutOfMemoryError cause) {
        try (output) {
            output.log().log("exiting, as network buffers have used up -XX:MaxDirectMemorySize: " + cause.getMessage());
        } finally {
            Runtime.getRuntime().halt(ExitCode.OUT_OF_MEMORY);
        }
    }
}
