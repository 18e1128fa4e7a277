package d2o.cache;

import java.util.Locale;

/** What the cache did with one request, as access logs and counters name it. */
enum CacheResult {
    /** Answered with a fresh response, or with the one that another request was fetching. */
    HIT("cache.hits"),
    MISS("cache.misses"),
    STALE("cache.stale"),

    /** Answered with a stored response that the origin has just confirmed. */
    REVALIDATED("cache.revalidated"),

    /** Sent on without a look at the store. */
    BYPASS("cache.bypassed");

    final String counterName;
    final String logName = name().toLowerCase(Locale.ROOT);

    CacheResult(String counterName) {
        this.counterName = counterName;
    }
}
