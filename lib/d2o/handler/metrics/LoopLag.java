package d2o.handler.metrics;

import d2o.core.service.Service;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.metrics.Collector;
import d2o.metrics.Histogram;
import d2o.metrics.Metric;
import d2o.metrics.Samples;
import java.time.Duration;
import java.util.List;

/** Measures how late a timer fires on each loop, which is how long a request that arrived then would have waited. */
final class LoopLag implements Service, Collector {
    private static final Metric LAG = Metric.histogram(
            "d2o_event_loop_lag_seconds", "How late the loops ran a timer that is due ten times a second.");
    private static final Metric BLOCKED =
            Metric.gauge("d2o_event_loop_blocked_seconds", "How long that timer is overdue now.", "loop");
    private static final Duration INTERVAL = Duration.ofMillis(100);

    private volatile List<Probe> probes = List.of();
    private volatile boolean stopped;

    @Override
    public void activate(Platform platform) {
        Histogram lag = platform.metrics().durations(LAG).labels();
        probes = platform.loops().stream().map(loop -> new Probe(loop, lag)).toList();
        probes.forEach(Probe::schedule);
    }

    @Override
    public void deactivate() {
        stopped = true;
    }

    @Override
    public void collect(Samples samples) {
        if (stopped) return;
        for (Probe probe : probes) samples.add(BLOCKED, probe.overdue() / 1e9, Integer.toString(probe.loop.index()));
    }

    private final class Probe {
        private final Loop loop;
        private final Histogram lag;
        private volatile long due = System.nanoTime();

        Probe(Loop loop, Histogram lag) {
            this.loop = loop;
            this.lag = lag;
        }

        void schedule() {
            due = System.nanoTime() + INTERVAL.toNanos();
            loop.schedule(INTERVAL, () -> {
                if (stopped) return;
                lag.observeNanos(overdue());
                schedule();
            });
        }

        long overdue() {
            return Math.max(0, System.nanoTime() - due);
        }
    }
}
