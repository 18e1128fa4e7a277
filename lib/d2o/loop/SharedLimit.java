package d2o.loop;

import java.util.concurrent.atomic.AtomicLong;

/**
 * An amount that several holders take from, with a reserve that none of them can take. Each may hold seven times what
 * is still free: one that is in trouble stops at seven eighths, and the next at seven eighths of the rest.
 */
public final class SharedLimit {
    private static final int HELD_PER_FREE = 7;

    private final long size;
    private final AtomicLong used = new AtomicLong();

    public SharedLimit(long size) {
        this.size = size;
    }

    public long size() {
        return size;
    }

    /** What a holder can have while it is the only one. */
    public long mostForOne() {
        return size / (HELD_PER_FREE + 1) * HELD_PER_FREE;
    }

    /** @param held what this holder has, which only this class changes */
    public boolean tryTake(AtomicLong held, long amount) {
        if (take(held, amount)) return true;
        giveBack(held, amount);
        return false;
    }

    /** For what cannot be refused any more. Returns whether the holder is still within its share. */
    public boolean take(AtomicLong held, long amount) {
        return held.addAndGet(amount) / (double) HELD_PER_FREE <= size - used.addAndGet(amount);
    }

    public void giveBack(AtomicLong held, long amount) {
        held.addAndGet(-amount);
        used.addAndGet(-amount);
    }
}
