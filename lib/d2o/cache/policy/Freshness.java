package d2o.cache.policy;

/**
 * When a stored response may be used without asking its origin. All times are in seconds.
 *
 * @param initialAge how old it was when it arrived
 * @param staleWhileRevalidate for how long past its lifetime it may be served while it is fetched again
 * @param staleIfError the same, in place of a 5xx response
 * @param staleIfUnreachable the same, when there is no response at all
 * @param forbidsStale whether not even a client may ask for it once it is stale
 * @param allowsAuthorization whether it may answer requests that have credentials (RFC 9111, 3.5)
 */
public record Freshness(
        long lifetime,
        long initialAge,
        long staleWhileRevalidate,
        long staleIfError,
        long staleIfUnreachable,
        boolean forbidsStale,
        boolean allowsAuthorization) {
    static final long FOREVER = Integer.MAX_VALUE * 4L;

    /** Whether it can ever be served without a word from the origin. */
    boolean isUsableUnvalidated() {
        return initialAge < lifetime + Math.max(staleWhileRevalidate, staleIfError);
    }
}
