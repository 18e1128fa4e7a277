package d2o.upstream;

import d2o.metrics.Metric;
import d2o.metrics.Metrics;
import d2o.metrics.Samples;
import java.util.List;
import java.util.Set;

/** The metrics of upstreams. A backend's series last as long as its upstream lists it. */
final class UpstreamMetrics {
    static final Metric RETRIES =
            Metric.counter("d2o_upstream_retries_total", "Requests that moved on to another backend.", "upstream");
    static final Metric RETRIES_DENIED =
            Metric.counter("d2o_upstream_retries_denied_total", "Retries that the budget did not allow.", "upstream");
    static final Metric REFUSALS =
            Metric.counter("d2o_upstream_refusals_total", "Requests that found all backends down or busy.", "upstream");

    private static final Metric QUEUED =
            Metric.gauge("d2o_upstream_queued_requests", "Requests that wait for a backend with room.", "upstream");
    private static final Metric UP =
            Metric.gauge("d2o_upstream_backend_up", "1 unless the backend is down or ejected.", "upstream", "backend");
    private static final Metric OPEN =
            Metric.gauge("d2o_upstream_open_requests", "Requests that a backend has open.", "upstream", "backend");
    private static final Metric TRIES = Metric.counter(
            "d2o_upstream_tries_total", "Tries on a backend, by how they ended.", "upstream", "backend", "result");
    private static final Metric FAILURES = Metric.counter(
            "d2o_upstream_failures_total", "Tries that count against a backend's health.", "upstream", "backend");
    private static final Metric RESPONSE_TIME = Metric.histogram(
            "d2o_upstream_response_seconds", "Time from the start of a try to its response.", "upstream", "backend");

    private UpstreamMetrics() {}

    /** Starts the counters of these upstreams at 0, so that their first event is an increase, and forgets any others. */
    static void countFor(Set<String> upstreams, Metrics metrics) {
        for (Metric metric : List.of(RETRIES, RETRIES_DENIED, REFUSALS)) {
            metrics.counts(metric).removeIf(labels -> !upstreams.contains(labels.getFirst()));
            upstreams.forEach(metrics.counts(metric)::labels);
        }
    }

    static void collect(Upstream upstream, Samples samples) {
        String name = upstream.name();
        samples.add(QUEUED, upstream.queuedRequests(), name);
        for (Backend backend : upstream.backends()) {
            String url = backend.name();
            samples.add(UP, backend.health.isUp() ? 1 : 0, name, url);
            samples.add(OPEN, backend.openRequests(), name, url);
            samples.add(FAILURES, backend.stats.failures.doubleValue(), name, url);
            samples.add(RESPONSE_TIME, backend.stats.responseTime, name, url);
            backend.stats.results.forEach(
                    (result, count) -> samples.add(TRIES, count.doubleValue(), name, url, result.label));
        }
    }
}
