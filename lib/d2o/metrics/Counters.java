package d2o.metrics;

import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** Named event counts for the whole server. Names come from the code, never from a client, which bounds them. */
public final class Counters {
    private final Map<String, LongAdder> counts = new ConcurrentHashMap<>();

    /** Keep the result where it is counted often. */
    public LongAdder named(String name) {
        return counts.computeIfAbsent(name, _ -> new LongAdder());
    }

    /** For a figure that only one thread changes. */
    public void set(String name, long value) {
        LongAdder count = named(name);
        count.add(value - count.sum());
    }

    public void remove(String name) {
        counts.remove(name);
    }

    public Map<String, Long> snapshot() {
        Map<String, Long> snapshot = new TreeMap<>();
        counts.forEach((name, count) -> snapshot.put(name, count.sum()));
        return snapshot;
    }
}
