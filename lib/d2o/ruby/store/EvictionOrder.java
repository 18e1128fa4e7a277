package d2o.ruby.store;

import java.util.Map;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Entries by their last use, without a lock. A use only stamps the entry, which moves once it has come to the front.
 * Caffeine's own policy does not serve here, as it turns away a new entry in favour of popular ones.
 */
final class EvictionOrder {
    private final AtomicLong clock = new AtomicLong();
    private final ConcurrentNavigableMap<Long, Entry> queue = new ConcurrentSkipListMap<>();

    void add(Entry entry) {
        touch(entry);
        enqueue(entry);
    }

    void touch(Entry entry) {
        entry.usedAt = clock.incrementAndGet();
    }

    void remove(Entry entry) {
        queue.remove(entry.queuedAt, entry);
    }

    /** Takes out the entry that has gone unused for longest, other than {@code spared}. Null if there is none. */
    @Nullable
    Entry pollOldest(@Nullable Entry spared) {
        Map.Entry<Long, Entry> place = queue.firstEntry();
        while (place != null) {
            Entry entry = place.getValue();
            if (!entry.equals(spared) && queue.remove(place.getKey(), entry)) {
                if (entry.usedAt == place.getKey()) return entry;
                enqueue(entry);
            }
            place = queue.higherEntry(place.getKey());
        }
        return null;
    }

    private void enqueue(Entry entry) {
        long usedAt = entry.usedAt;
        entry.queuedAt = usedAt;
        queue.put(usedAt, entry);
    }
}
