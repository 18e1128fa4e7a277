package d2o.cache;

import d2o.cache.content.CachedContent;
import d2o.http.Failure;

/** What a fetch has brought, as the requests that wait for it see it. */
sealed interface FillOutcome {
    /**
     * @param selection see {@link Vary#select}
     * @param originStatus 304 if the origin confirmed a stored response
     */
    record Shared(StoredHead head, CachedContent content, String selection, int originStatus) implements FillOutcome {}

    /** The response is for the request that caused it alone. */
    record Unshared(int status) implements FillOutcome {}

    record Failed(Failure failure) implements FillOutcome {}

    /** The fetch was purged or given up, which says nothing about the next one. */
    record Discarded() implements FillOutcome {}
}
