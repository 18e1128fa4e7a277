package d2o.cache;

import static java.util.Objects.requireNonNull;

import d2o.core.service.StatusReporter.Table;
import d2o.metrics.Metric;
import d2o.metrics.Metrics;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** The cache's figures, for the metrics and the status page. */
final class CacheCounters {
    static final Table TABLE = Table.ofServer(
            "cache",
            "Cache",
            List.of("Hits", "Misses", "Stale", "Revalidated", "Bypassed", "Entries", "Bytes", "Limit", "Evictions"));

    private static final Metric REQUESTS =
            Metric.counter("d2o_cache_requests_total", "Requests to the cache, by what it did with them.", "result");
    private static final Metric ENTRIES = Metric.gauge("d2o_cache_entries", "Stored responses.");
    private static final Metric SIZE = Metric.gauge("d2o_cache_size_bytes", "The memory that stored responses take.");
    private static final Metric LIMIT = Metric.gauge("d2o_cache_limit_bytes", "The setting cache.max-bytes.");
    private static final Metric EVICTIONS =
            Metric.counter("d2o_cache_evictions_total", "Responses that were dropped for lack of room.");

    final LongAdder entries;
    final LongAdder bytes;
    final LongAdder evictions;

    private final LongAdder limit;
    private final Map<CacheResult, LongAdder> results = new EnumMap<>(CacheResult.class);

    CacheCounters(Metrics metrics) {
        this.entries = metrics.counts(ENTRIES).labels();
        this.bytes = metrics.counts(SIZE).labels();
        this.limit = metrics.counts(LIMIT).labels();
        this.evictions = metrics.counts(EVICTIONS).labels();
        for (CacheResult result : CacheResult.values()) {
            results.put(result, metrics.counts(REQUESTS).labels(result.label));
        }
    }

    void count(CacheResult result) {
        requireNonNull(results.get(result)).increment();
    }

    void setLimit(long maxBytes) {
        limit.add(maxBytes - limit.sum());
    }

    /** The cells of {@link #TABLE}. */
    List<Long> row() {
        return Stream.concat(results.values().stream(), Stream.of(entries, bytes, limit, evictions))
                .map(LongAdder::sum)
                .toList();
    }
}
