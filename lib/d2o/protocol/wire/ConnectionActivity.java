package d2o.protocol.wire;

import d2o.metrics.Counters;
import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** Keeps one connection counted under {@code connections.idle}, {@code .active} or {@code .shutdown}. */
public final class ConnectionActivity {
    private final LongAdder idle;
    private final LongAdder active;
    private final LongAdder shutdown;
    private @Nullable LongAdder gauge;
    private long idleSince = System.nanoTime();

    public ConnectionActivity(Peer peer) {
        Counters counters = peer.loop().platform().counters();
        idle = counters.named("connections.idle");
        active = counters.named("connections.active");
        shutdown = counters.named("connections.shutdown");
        gauge = idle;
        idle.increment();
    }

    public void markIdle() {
        if (!active.equals(gauge)) return;
        idleSince = System.nanoTime();
        moveTo(idle);
    }

    public void markActive() {
        if (idle.equals(gauge)) moveTo(active);
    }

    public void markShuttingDown() {
        moveTo(shutdown);
    }

    public void markClosed() {
        moveTo(null);
    }

    public Duration idleTime() {
        return idle.equals(gauge) ? Duration.ofNanos(System.nanoTime() - idleSince) : Duration.ZERO;
    }

    private void moveTo(@Nullable LongAdder next) {
        if (gauge == null) return;
        gauge.decrement();
        gauge = next;
        if (next != null) next.increment();
    }
}
