package d2o.cache;

import java.util.Locale;

/** What the cache did with one request. */
enum CacheResult {
    /** Answered with a fresh response, or with the one that another request was fetching. */
    HIT,
    MISS,
    STALE,

    /** Answered with a stored response that the origin has just confirmed. */
    REVALIDATED,

    /** Sent on without a look at the store. */
    BYPASS;

    /** Its name in access logs and metrics. */
    final String label = name().toLowerCase(Locale.ROOT);
}
