package d2o.os;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/** How much room the JVM's heap has for data that lasts. It looks at the old generation, where such data ends up. */
public final class Heap {
    /** Forced collections may take a fifth of the time. */
    private static final int PAUSES_BETWEEN_COLLECTIONS = 4;

    /** Pools of young objects support no threshold. */
    private static final List<MemoryPoolMXBean> OLD = ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported())
            .toList();

    /** The rest is for the collector to work in, and for the requests that are admitted before the next look. */
    private static final long CEILING = OLD.stream()
                    .mapToLong(pool -> pool.getUsage().getMax())
                    .filter(max -> max > 0)
                    .max()
                    .orElse(Runtime.getRuntime().maxMemory())
            / 5
            * 4;

    private static final AtomicLong NEXT_COLLECTION = new AtomicLong(System.nanoTime());

    private Heap() {}

    /** Includes garbage, unless {@link #collect} has just run. */
    public static long used() {
        long used = 0;
        for (MemoryPoolMXBean pool : OLD) used += pool.getUsage().getUsed();
        return used;
    }

    /** Collects garbage before it says no, and then asks for the number again. */
    public static boolean hasRoomFor(LongSupplier bytes) {
        return isBelowCeiling(bytes.getAsLong()) || (collect() && isBelowCeiling(bytes.getAsLong()));
    }

    public static boolean isBelowCeiling(long moreBytes) {
        return used() + moreBytes <= CEILING;
    }

    /** Returns false if it is too soon after the last time. */
    public static boolean collect() {
        long due = NEXT_COLLECTION.get();
        long start = System.nanoTime();
        if (start - due < 0 || !NEXT_COLLECTION.compareAndSet(due, start + Long.MAX_VALUE / 2)) return false;
        System.gc();
        long end = System.nanoTime();
        NEXT_COLLECTION.set(end + PAUSES_BETWEEN_COLLECTIONS * (end - start));
        return true;
    }
}
