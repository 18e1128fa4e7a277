package d2o.upstream;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The calls of all loops that wait for a backend to have room, oldest first. Only the first one is ever woken, and it
 * wakes the next as it leaves.
 */
final class WaitQueue {
    interface Waiter {
        /** A backend may have room now. Called on any loop, perhaps in vain. */
        void wake();
    }

    private final Queue<Waiter> waiters = new ConcurrentLinkedQueue<>();
    private final AtomicInteger length = new AtomicInteger();

    int length() {
        return length.get();
    }

    /** If this returns true, {@link #remove} must follow. */
    boolean tryAdd(Waiter waiter, int limit) {
        if (length.incrementAndGet() > limit) {
            length.decrementAndGet();
            return false;
        }
        waiters.add(waiter);
        // A request may have ended since the waiter looked, and found nobody to wake.
        wakeFirst();
        return true;
    }

    void remove(Waiter waiter) {
        waiters.remove(waiter);
        length.decrementAndGet();
        wakeFirst();
    }

    void wakeFirst() {
        Waiter first = waiters.peek();
        if (first != null) first.wake();
    }
}
