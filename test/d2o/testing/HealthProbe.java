package d2o.testing;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** Checks again and again, on a thread of its own, that a server still serves while a test strains it. */
public final class HealthProbe implements AutoCloseable {
    private final CompletableFuture<Void> checks;
    private volatile boolean stopped;

    /** @param check runs at least once */
    public HealthProbe(Duration interval, Runnable check) {
        checks = CompletableFuture.runAsync(
                () -> {
                    do {
                        check.run();
                        Unchecked.run(() -> Thread.sleep(interval));
                    } while (!stopped);
                },
                Thread.ofPlatform()::start);
    }

    /** Starts no further check. */
    public void stop() {
        stopped = true;
    }

    /** Throws if any check has failed. */
    @Override
    public void close() {
        stop();
        checks.join();
    }
}
