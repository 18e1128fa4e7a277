package d2o.metrics;

import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All that one server counts, for its whole life. It takes no lock and loads no library, so a count costs the same
 * whether or not anyone reads it. Each method gives the same family for the same name.
 */
public final class Metrics implements Collector {
    private final Map<String, Family<?>> families = new ConcurrentSkipListMap<>();
    private int exporters;
    private volatile boolean exported;

    /** For a counter, or a gauge that is counted up and down. */
    public Family<LongAdder> counts(Metric metric) {
        return family(metric, LongAdder::new);
    }

    /** For a histogram in seconds. */
    public Family<Histogram> durations(Metric metric) {
        return family(metric, () -> new Histogram(Histogram.secondsBounds()));
    }

    @SuppressWarnings("unchecked") // A metric is declared in one place, and used with one kind of series.
    public <S> Family<S> family(Metric metric, Supplier<S> factory) {
        return (Family<S>) families.computeIfAbsent(metric.baseName(), _ -> new Family<>(metric, factory));
    }

    public @Nullable Family<?> find(Metric metric) {
        return families.get(metric.baseName());
    }

    /** Replaces any family of that name. */
    public void put(Family<?> family) {
        families.put(family.metric().baseName(), family);
    }

    public int size() {
        return families.size();
    }

    /** Whether a running config serves the metrics. Ask before work that only they need, such as reading the clock. */
    public boolean isExported() {
        return exported;
    }

    /** Notes that a config that serves the metrics has started (1) or closed (-1). */
    public synchronized void countExporter(int change) {
        exporters += change;
        exported = exporters > 0;
    }

    @Override
    public void collect(Samples samples) {
        families.values().forEach(family -> family.collect(samples));
    }
}
