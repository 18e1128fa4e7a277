package d2o.handler.proxy;

import d2o.http.Url;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;

/** One place to send requests, with its load and its health. All loops share it, and only read it while it is alive. */
final class ProxyBackend {
    private static final long FIRST_REST = Duration.ofSeconds(1).toNanos();
    private static final long LONGEST_REST = Duration.ofSeconds(16).toNanos();

    final Url url;
    final int weight;

    /** Counted only for {@code least-conn}. */
    final AtomicInteger inUse = new AtomicInteger();

    /** 0 while the backend is taken to be alive. */
    private volatile long rest;

    private volatile long restsUntil;

    ProxyBackend(Url url, int weight) {
        this.url = url;
        this.weight = weight;
    }

    boolean isResting() {
        return rest > 0 && restsUntil - System.nanoTime() > 0;
    }

    /** If it was dead, this one request finds out whether it still is. The others keep away meanwhile. */
    void take() {
        if (rest > 0) prolongRest();
    }

    void markAlive() {
        if (rest > 0) rest = 0;
    }

    synchronized void markDead() {
        restFor(Math.max(rest, FIRST_REST));
    }

    private synchronized void prolongRest() {
        long last = rest;
        if (last > 0 && !isResting()) restFor(Math.min(2 * last, LONGEST_REST));
    }

    private void restFor(long nanos) {
        restsUntil = System.nanoTime() + nanos;
        rest = nanos;
    }
}
