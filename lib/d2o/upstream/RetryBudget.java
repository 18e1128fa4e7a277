package d2o.upstream;

import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;

/**
 * Keeps retries from multiplying an outage. Each request earns a part of a retry, and what is not spent fades within
 * seconds. A retry that succeeds is refunded, since it has found a backend that is well. Only loops may use it.
 */
final class RetryBudget {
    private static final double WINDOW_NANOS = Duration.ofSeconds(10).toNanos();

    /** So that an upstream with few requests can retry too. */
    private static final int OVERDRAFT = 10;

    private final LongAdder requests = new LongAdder();
    private long counted;
    private long countedAt = System.nanoTime();
    private double balance;

    void onRequest() {
        requests.increment();
    }

    synchronized boolean tryTake(int percent) {
        long now = System.nanoTime();
        long total = requests.sum();
        double windows = (now - countedAt) / WINDOW_NANOS;
        balance = balance * Math.exp(-windows) + (total - counted) * percent / 100.0 / Math.max(1, windows);
        counted = total;
        countedAt = now;
        if (balance - 1 < -OVERDRAFT) return false;
        balance--;
        return true;
    }

    synchronized void refund() {
        balance++;
    }
}
