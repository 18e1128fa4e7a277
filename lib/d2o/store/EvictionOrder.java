package d2o.store;

import java.util.Map;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Entries by their last use, without a lock. A use only sets the time of the entry, which moves once it has come to the front.
 * Caffeine's own policy does not serve here, as it rejects a new entry in favour of popular ones.
 */
final class EvictionOrder {
    private final AtomicLong clock = new AtomicLong();
    private final ConcurrentNavigableMap<Long, StoreEntry> queue = new ConcurrentSkipListMap<>();

    void add(StoreEntry entry) {
        touch(entry);
        enqueue(entry);
    }

    void touch(StoreEntry entry) {
        entry.usedAt = clock.incrementAndGet();
    }

    void remove(StoreEntry entry) {
        queue.remove(entry.queuedAt, entry);
    }

    /** Takes out the entry that has gone unused for longest, other than {@code spared}. Null if there is none. */
    @Nullable
    StoreEntry pollOldest(@Nullable StoreEntry spared) {
        Map.Entry<Long, StoreEntry> place = queue.firstEntry();
        while (place != null) {
            StoreEntry entry = place.getValue();
            if (!entry.equals(spared) && queue.remove(place.getKey(), entry)) {
                if (entry.usedAt == place.getKey()) return entry;
                enqueue(entry);
            }
            place = queue.higherEntry(place.getKey());
        }
        return null;
    }

    private void enqueue(StoreEntry entry) {
        long usedAt = entry.usedAt;
        entry.queuedAt = usedAt;
        queue.put(usedAt, entry);
    }
}
