package d2o.loop;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/**
 * An amount that several holders take from, with a reserve that none of them can take. Each may hold a multiple of what
 * is still free. At seven times, one that is in trouble stops at seven eighths, and the next at seven eighths of the
 * rest. It takes no lock, so loops and Fibers may share it.
 */
public final class SharedLimit {
    public static final int USUAL_HELD_PER_FREE = 7;

    private final long size;
    private final int heldPerFree;
    private final int minimumShare;
    private final BooleanSupplier hasRivals;
    private final AtomicLong used = new AtomicLong();

    public SharedLimit(long size) {
        this(size, USUAL_HELD_PER_FREE, 0, () -> true);
    }

    /**
     * @param minimumShare what a holder may have even if it takes the last, for things that are counted one by one
     * @param hasRivals while this is false, there is nobody to keep a reserve for
     */
    public SharedLimit(long size, int heldPerFree, int minimumShare, BooleanSupplier hasRivals) {
        this.size = size;
        this.heldPerFree = heldPerFree;
        this.minimumShare = minimumShare;
        this.hasRivals = hasRivals;
    }

    public long size() {
        return size;
    }

    public long used() {
        return used.get();
    }

    /** What a holder can have while the others hold nothing. */
    public long mostForOne() {
        return size / (heldPerFree + 1) * heldPerFree;
    }

    /** @param held what this holder has, which only this class changes */
    public boolean hasRoomFor(AtomicLong held, long amount) {
        return allows(held.get() + amount, size - used.get() - amount);
    }

    public boolean tryTake(AtomicLong held, long amount) {
        if (take(held, amount)) return true;
        giveBack(held, amount);
        return false;
    }

    /** For what cannot be refused any more. Returns whether the holder is still within its share. */
    public boolean take(AtomicLong held, long amount) {
        return allows(held.addAndGet(amount), size - used.addAndGet(amount));
    }

    /** Counts what one holder has taken towards another, if that may have so much more. */
    public boolean tryMove(AtomicLong from, AtomicLong to, long amount) {
        if (!allows(to.get() + amount, Math.max(0, size - used.get()))) return false;
        to.addAndGet(amount);
        from.addAndGet(-amount);
        return true;
    }

    public void giveBack(AtomicLong held, long amount) {
        held.addAndGet(-amount);
        used.addAndGet(-amount);
    }

    private boolean allows(long held, long free) {
        return free >= 0 && ((held - minimumShare) / (double) heldPerFree <= free || !hasRivals.getAsBoolean());
    }
}
