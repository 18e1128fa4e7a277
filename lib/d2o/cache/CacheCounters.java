package d2o.cache;

import static java.util.Objects.requireNonNull;

import d2o.metrics.Counters;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** The cache's figures, which the status page shows among the server's counters. */
final class CacheCounters {
    final LongAdder entries;
    final LongAdder bytes;
    final LongAdder evictions;

    private final Map<CacheResult, LongAdder> results = new EnumMap<>(CacheResult.class);

    CacheCounters(Counters counters) {
        this.entries = counters.named("cache.entries");
        this.bytes = counters.named("cache.bytes");
        this.evictions = counters.named("cache.evictions");
        for (CacheResult result : CacheResult.values()) results.put(result, counters.named(result.counterName));
    }

    LongAdder of(CacheResult result) {
        return requireNonNull(results.get(result));
    }
}
