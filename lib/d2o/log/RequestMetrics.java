package d2o.log;

import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.ExchangeObserver;
import d2o.core.Host;
import d2o.core.Site;
import d2o.core.Timeline.Step;
import d2o.http.Authority;
import d2o.http.Octets;
import d2o.http.Response;
import d2o.metrics.Histogram;
import d2o.metrics.Metric;
import d2o.metrics.Metrics;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Counts ended requests under the host and path key that they first matched. Only a config with {@code metrics} or
 * {@code status} has one, and both show these counts.
 */
public final class RequestMetrics implements ExchangeObserver {
    private static final Metric REQUESTS =
            Metric.counter("d2o_requests_total", "Requests that have ended.", "host", "path", "status");
    private static final Metric DURATION = Metric.histogram(
            "d2o_request_duration_seconds", "From a request's first byte to its response's last.", "host", "path");
    private static final Metric BYTES =
            Metric.counter("d2o_response_body_bytes_total", "Bytes of body sent to clients.", "host", "path");

    /** By the first digit of the status. A script may use 600 and above, which a client must take for 5xx. */
    private static final List<String> CLASSES = List.of("none", "1xx", "2xx", "3xx", "4xx", "5xx");

    private record PathSeries(List<LongAdder> byClass, Histogram duration, LongAdder bytes) {}

    private record LeftOut() {}

    private final Map<Authority, Map<String, PathSeries>> series = new ConcurrentHashMap<>();

    private RequestMetrics() {}

    /** Has all requests of the config counted. Further calls do nothing. */
    public static void install(Scope scope) {
        Scope global = scope.global();
        if (global.get(CoreSettings.OBSERVERS).stream().noneMatch(RequestMetrics.class::isInstance)) {
            global.appendThroughout(CoreSettings.OBSERVERS, new RequestMetrics());
        }
    }

    /** For a poll by the status page, which would otherwise be all that an idle server shows. */
    public static void leaveOut(Exchange exchange) {
        exchange.attach(new LeftOut());
    }

    public static boolean isLeftOut(Exchange exchange) {
        return exchange.attachment(LeftOut.class) != null;
    }

    /** The requests of all paths, by the class of their status. */
    public static Map<String, Long> countsByClass(Metrics metrics) {
        Map<String, Long> counts = new LinkedHashMap<>();
        CLASSES.forEach(name -> counts.put(name, 0L));
        metrics.counts(REQUESTS)
                .all()
                .forEach((labels, count) -> counts.merge(labels.getLast(), count.sum(), Long::sum));
        return counts;
    }

    /** The requests of all paths, by the upper bound of their bucket in seconds. */
    public static Map<Double, Long> countsByDuration(Metrics metrics) {
        Map<Double, Long> total = new TreeMap<>();
        for (Histogram histogram : metrics.durations(DURATION).all().values()) {
            double[] bounds = histogram.bounds();
            long[] counts = histogram.counts();
            for (int i = 0; i < bounds.length; i++) total.merge(bounds[i], counts[i], Long::sum);
        }
        return total;
    }

    /** Forgets the hosts and paths that a reload has removed. */
    public static void keepOnlyPathsOf(Site site, Metrics metrics) {
        Set<List<String>> present = new HashSet<>();
        for (Host host : Stream.concat(site.hosts().stream(), Stream.of(site.unmatched()))
                .toList()) {
            present.add(labels(host.name(), ""));
            host.routes().forEach(route -> present.add(labels(host.name(), route.key())));
        }
        Predicate<List<String>> gone = labels -> !present.contains(labels.subList(0, 2));
        metrics.counts(REQUESTS).removeIf(gone);
        metrics.durations(DURATION).removeIf(gone);
        metrics.counts(BYTES).removeIf(gone);
    }

    @Override
    public void ended(Exchange exchange) {
        if (isLeftOut(exchange)) return;
        PathSeries path = seriesOf(exchange);
        Response response = exchange.outcome().response();
        int digit = response == null ? 0 : Math.min(response.status() / 100, 5);
        path.byClass().get(digit).increment();
        path.bytes().add(exchange.outcome().bytesSent());
        // How long a WebSocket stays open is no latency.
        if (digit == 1) return;
        exchange.timeline().nanosBetween(Step.REQUEST_BEGIN, Step.END).ifPresent(path.duration()::observeNanos);
    }

    private PathSeries seriesOf(Exchange exchange) {
        Authority host = exchange.routing().firstHost().name();
        String key = exchange.routing().firstPathKey();
        Map<String, PathSeries> paths = series.computeIfAbsent(host, _ -> new ConcurrentHashMap<>());
        PathSeries known = paths.get(key);
        if (known != null) return known;
        return paths.computeIfAbsent(key, _ -> create(exchange.loop().platform().metrics(), labels(host, key)));
    }

    /** Every class starts at 0, or Prometheus would see no increase at a path's first error. */
    private static PathSeries create(Metrics metrics, List<String> labels) {
        String host = labels.getFirst();
        String path = labels.getLast();
        return new PathSeries(
                CLASSES.stream()
                        .map(name -> metrics.counts(REQUESTS).labels(host, path, name))
                        .toList(),
                metrics.durations(DURATION).labels(host, path),
                metrics.counts(BYTES).labels(host, path));
    }

    private static List<String> labels(Authority host, String pathKey) {
        return List.of(host.toString(), Octets.toText(pathKey));
    }
}
