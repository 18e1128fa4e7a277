package d2o.metrics;

import static java.util.Map.entry;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/**
 * Finds series of {@link Metrics} by the names that they have in H2O's status JSON. Names come from the code, never
 * from a client, which bounds them.
 */
public final class Counters {
    private static final Metric EVENTS =
            Metric.counter("d2o_events_total", "Timeouts, refusals, lost log lines and other events.", "event");

    /** A name that ends in a dot is a prefix, and what follows it is the label. The first match counts. */
    private static final List<Map.Entry<String, Metric>> METRICS = List.of(
            entry("generation", Metric.gauge("d2o_config_generation", "1 at the start, and more after each reload.")),
            entry("listeners", Metric.gauge("d2o_listeners", "Sockets that the server listens on.")),
            entry("connections", Metric.gauge("d2o_connections", "Open client connections.")),
            entry("connections.idle", Metric.gauge("d2o_connections_idle", "Connections without a request.")),
            entry("connections.active", Metric.gauge("d2o_connections_active", "Connections with a request.")),
            entry("connections.shutdown", Metric.gauge("d2o_connections_closing", "Connections that are closing.")),
            entry("quic.connections", Metric.gauge("d2o_connections_quic", "Open QUIC connections.")),
            entry("num-sessions", Metric.counter("d2o_connections_accepted_total", "Accepted connections.")),
            entry("max-connections", Metric.gauge("d2o_connections_limit", "The setting max-connections.")),
            entry(
                    "soft-connection-limit",
                    Metric.gauge("d2o_connections_soft_limit", "The setting soft-connection-limit.")),
            entry(
                    "soft-connection-limit.min-age",
                    Metric.gauge("d2o_connections_soft_limit_min_age_seconds", "The age that it spares.")),
            entry("requests", Metric.counter("d2o_trusterd_requests_total", "Requests to a Trusterd server.")),
            entry("requests.open", Metric.gauge("d2o_trusterd_requests_open", "Those that have not ended.")),
            entry("status-errors.", Metric.counter("d2o_errors_total", "Error responses that d2o made.", "code")),
            entry("http2-errors.", Metric.counter("d2o_http2_errors_total", "HTTP/2 errors.", "error")),
            entry("http3-errors.", Metric.counter("d2o_http3_errors_total", "HTTP/3 errors.", "error")),
            entry(
                    "ssl.handshake.accumulated-time.",
                    Metric.counter("d2o_tls_handshake_seconds_total", "Time that TLS handshakes took.", "kind")),
            entry("ssl.handshake.", Metric.counter("d2o_tls_handshakes_total", "Finished TLS handshakes.", "kind")));

    /** H2O sums times in microseconds, and Prometheus in seconds. */
    private static final class Microseconds extends LongAdder {
        @Override
        public double doubleValue() {
            return sum() / 1e6;
        }
    }

    private final Metrics metrics;
    private final Map<String, LongAdder> counts = new ConcurrentHashMap<>();

    /** Counts that belong to no server. */
    public Counters() {
        this(new Metrics());
    }

    public Counters(Metrics metrics) {
        this.metrics = metrics;
    }

    /** Keep the result where it is counted often. */
    public LongAdder named(String name) {
        return counts.computeIfAbsent(name, this::series);
    }

    /** For a figure that only one thread changes. */
    public void set(String name, long value) {
        LongAdder count = named(name);
        count.add(value - count.sum());
    }

    /** For a figure without labels. */
    public void remove(String name) {
        if (counts.remove(name) != null) metrics.counts(match(name).getValue()).removeIf(List::isEmpty);
    }

    public Map<String, Long> snapshot() {
        Map<String, Long> snapshot = new TreeMap<>();
        counts.forEach((name, count) -> snapshot.put(name, count.sum()));
        return snapshot;
    }

    private LongAdder series(String name) {
        Map.Entry<String, Metric> match = match(name);
        Metric metric = match.getValue();
        Family<LongAdder> family = metric.name().endsWith("_seconds_total")
                ? metrics.family(metric, Microseconds::new)
                : metrics.counts(metric);
        return metric.labels().isEmpty()
                ? family.labels()
                : family.labels(name.substring(match.getKey().length()));
    }

    private static Map.Entry<String, Metric> match(String name) {
        for (Map.Entry<String, Metric> each : METRICS) {
            String key = each.getKey();
            if (key.endsWith(".") ? name.startsWith(key) : name.equals(key)) return each;
        }
        return entry("", EVENTS);
    }
}
