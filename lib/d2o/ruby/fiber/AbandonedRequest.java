package d2o.ruby.fiber;

import d2o.core.Exchange;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Keeps a request open for a job that goes on after its client has left, within limits of time and memory. */
final class AbandonedRequest {
    private final Exchange exchange;
    private final AtomicLong heldByPath;
    private final long bytes;
    private final Future<?> deadline;

    private AbandonedRequest(Exchange exchange, AtomicLong heldByPath, long bytes, Future<?> deadline) {
        this.exchange = exchange;
        this.heldByPath = heldByPath;
        this.bytes = bytes;
        this.deadline = deadline;
    }

    /** Called on the loop as the exchange ends. Null if there is no room, in which case the job has been cancelled. */
    static @Nullable AbandonedRequest keep(Job job, Exchange exchange, Duration limit) {
        // No connection answers for this memory any more.
        long bytes = exchange.memory().bytes();
        AtomicLong heldByPath = ScriptMemory.heldBy(exchange);
        if (!ScriptMemory.BODIES.tryTake(heldByPath, bytes)) {
            exchange.logError("cancelled, as its client has left and there is no room to keep its request (-Xmx)");
            job.cancel(true);
            return null;
        }
        exchange.lifetime().retain();
        return new AbandonedRequest(exchange, heldByPath, bytes, job.loop().schedule(limit, () -> {
            exchange.logError(
                    "cancelled, as its client left " + Watchdog.inSeconds(limit) + " s ago (ruby.client-left-timeout)");
            job.cancel(true);
        }));
    }

    void release() {
        deadline.cancel(false);
        ScriptMemory.BODIES.giveBack(heldByPath, bytes);
        exchange.lifetime().release();
    }
}
