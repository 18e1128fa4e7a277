package d2o.metrics;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The series of one metric, by their labels' values. The map is copied on each change, so that loops and Fibers share
 * it without a lock.
 *
 * @param <S> a {@link Histogram}, or a {@link Number} that changes
 */
public final class Family<S> implements Collector {
    private final Metric metric;
    private final Supplier<S> factory;
    private final AtomicReference<Map<List<String>, S>> series;

    public Family(Metric metric, Supplier<S> factory) {
        this(metric, factory, new AtomicReference<>(Map.of()));
    }

    private Family(Metric metric, Supplier<S> factory, AtomicReference<Map<List<String>, S>> series) {
        this.series = series;
        this.metric = metric;
        this.factory = factory;
    }

    public Metric metric() {
        return metric;
    }

    /** Whether the two differ in no more than their help. */
    public boolean isLike(Family<?> other) {
        return metric.type() == other.metric.type()
                && metric.labels().equals(other.metric.labels())
                && factory.equals(other.factory);
    }

    /** The same series under another declaration. */
    public Family<S> declaredAs(Metric other) {
        return new Family<>(other, factory, series);
    }

    /** The series with these values, made at the first call. Keep it where it is used often. */
    public S labels(String... values) {
        List<String> key = List.of(values);
        S found = find(key);
        return found != null ? found : add(key);
    }

    public @Nullable S find(List<String> values) {
        return all().get(values);
    }

    public Map<List<String>, S> all() {
        return requireNonNull(series.get());
    }

    /** Forgets the series of what is gone, such as a backend. */
    public void removeIf(Predicate<List<String>> values) {
        series.updateAndGet(present -> {
            Map<List<String>, S> changed = new HashMap<>(present);
            changed.keySet().removeIf(values);
            return changed;
        });
    }

    @Override
    public void collect(Samples samples) {
        all().forEach((key, one) -> {
            String[] values = key.toArray(String[]::new);
            if (one instanceof Histogram histogram) samples.add(metric, histogram, values);
            else samples.add(metric, ((Number) one).doubleValue(), values);
        });
    }

    private S add(List<String> values) {
        if (values.size() != metric.labels().size()) {
            throw new IllegalArgumentException(metric.name() + " has the labels " + metric.labels());
        }
        S created = factory.get();
        while (true) {
            Map<List<String>, S> present = all();
            Map<List<String>, S> changed = new HashMap<>(present);
            S earlier = changed.putIfAbsent(values, created);
            if (earlier != null) return earlier;
            if (series.compareAndSet(present, changed)) return created;
        }
    }
}
