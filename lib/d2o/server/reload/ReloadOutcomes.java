package d2o.server.reload;

import d2o.metrics.Family;
import d2o.metrics.Metric;
import d2o.metrics.Metrics;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;

/** Counts reloads. One that fails leaves the server running, so nothing else would tell monitoring of it. */
public final class ReloadOutcomes {
    private static final Metric RELOADS = Metric.counter("d2o_reloads_total", "Reloads, by their result.", "result");
    private static final Metric LAST_SUCCEEDED =
            Metric.gauge("d2o_last_reload_successful", "0 from a reload that fails until one succeeds, otherwise 1.");

    private final LongAdder successes;
    private final LongAdder failures;
    private final AtomicInteger lastSucceeded;

    public ReloadOutcomes(Metrics metrics) {
        Family<LongAdder> reloads = metrics.counts(RELOADS);
        successes = reloads.labels("success");
        failures = reloads.labels("failure");
        lastSucceeded =
                metrics.family(LAST_SUCCEEDED, () -> new AtomicInteger(1)).labels();
    }

    public void count(boolean succeeded) {
        (succeeded ? successes : failures).increment();
        lastSucceeded.set(succeeded ? 1 : 0);
    }
}
