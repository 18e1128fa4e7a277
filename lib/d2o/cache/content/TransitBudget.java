package d2o.cache.content;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Bounds the content that is in memory but not in the store: what is still arriving, and what has been evicted while a
 * slow client reads it. While it is spent, large responses pass through unstored.
 */
public final class TransitBudget {
    private final AtomicLong used = new AtomicLong();
    private volatile long limit;

    public void resize(long limit) {
        this.limit = limit;
    }

    void add(long change) {
        if (change != 0) used.addAndGet(change);
    }

    boolean isSpent() {
        return used.get() > limit;
    }
}
