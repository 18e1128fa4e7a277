package d2o.ruby.fiber;

import d2o.loop.ErrorLog;
import d2o.ruby.errors.Backtraces;
import java.util.concurrent.CompletableFuture;
import org.jruby.RubyThread;

/**
 * The time for which an offloaded block may keep its thread. Waiting counts as well as computing, since either keeps
 * the thread from the other requests, and the clock runs on when nobody waits for the block any more.
 */
final class OffloadTimeout implements AutoCloseable {
    /** What the waiting Fiber gets in place of the block's value. */
    @SuppressWarnings("serial")
    static final class Expired extends RuntimeException {
        private Expired(String message) {
            super(message, null, false, false);
        }
    }

    private final Job job;
    private final RubyThread thread;
    private final CompletableFuture<?> result;
    private final long start;
    private final Runnable onClose;
    private int tries;
    private volatile boolean closed;

    /** @param start by the watchdog's clock */
    OffloadTimeout(Job job, RubyThread thread, CompletableFuture<?> result, long start, Runnable onClose) {
        this.start = start;
        this.job = job;
        this.thread = thread;
        this.result = result;
        this.onClose = onClose;
    }

    /** Called at each tick of the {@link Watchdog}. */
    void enforce(long now, RegexpTimeouts regexps, ErrorLog log) {
        if (tries == 0) regexps.observe(job, thread);
        if (now - start < job.timeout().toNanos()) return;
        if (tries == 0) {
            String place = Backtraces.frames(thread).stream()
                    .findFirst()
                    .map(frame -> " at " + frame)
                    .orElse("");
            String reason = "H2O.offload was stopped%s after %s s (ruby.timeout)".formatted(place, job.timeoutText());
            if (!result.completeExceptionally(new Expired(reason))) log.log("after " + job.describe() + ": " + reason);
        }
        Watchdog.tryToStop(job, thread, tries++);
        Checkpoints.request(thread, () -> {});
        if (closed) Checkpoints.withdraw(thread);
    }

    @Override
    public void close() {
        closed = true;
        Checkpoints.withdraw(thread);
        onClose.run();
    }
}
