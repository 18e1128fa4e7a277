package d2o.cache;

/** What the store has under a key: a response, or the names of the fields that choose among several. */
sealed interface CacheValue permits CacheEntry, Vary {
    /** The memory that it takes, roughly. */
    long weight();
}
