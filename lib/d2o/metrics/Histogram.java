package d2o.metrics;

import java.util.Arrays;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.concurrent.atomic.LongAdder;

/** Counts values in fixed buckets. The Prometheus client's own takes a lock during a scrape, which Fibers must not. */
public final class Histogram {
    private static final double[] SECONDS = {
        0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60
    };

    private final double[] bounds;
    private final LongAdder[] counts;
    private final DoubleAdder sum = new DoubleAdder();

    /** @param bounds finite and rising; a last bucket takes what is above them */
    public Histogram(double[] bounds) {
        this.bounds = Arrays.copyOf(bounds, bounds.length + 1);
        this.bounds[bounds.length] = Double.POSITIVE_INFINITY;
        this.counts = new LongAdder[this.bounds.length];
        Arrays.setAll(counts, _ -> new LongAdder());
    }

    /** The bounds for durations, from 0.1 ms to a minute. */
    public static double[] secondsBounds() {
        return SECONDS.clone();
    }

    public void observe(double value) {
        int bucket = 0;
        while (value > bounds[bucket]) bucket++;
        counts[bucket].increment();
        sum.add(value);
    }

    /** Records a duration in seconds. */
    public void observeNanos(long nanos) {
        observe(nanos / 1e9);
    }

    /** The largest value that each bucket takes. The last is infinity. */
    public double[] bounds() {
        return bounds.clone();
    }

    /** How many values each bucket has, without those of the buckets below it. */
    public long[] counts() {
        return Arrays.stream(counts).mapToLong(LongAdder::sum).toArray();
    }

    public double sum() {
        return sum.sum();
    }
}
