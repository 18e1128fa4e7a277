package d2o.cache.key;

import d2o.cache.policy.StoragePolicy;
import d2o.cache.purge.PurgeIndex;
import d2o.http.Headers;
import d2o.http.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the cache must know of whoever asks it: how requests are told apart, and which responses may be shared. */
public interface CachingRules {
    CacheKey key(Request request);

    StoragePolicy policy();

    /** The targets by which a purge finds the response to {@code request}. */
    default List<String> purgeLabels(Request request) {
        return List.of(PurgeIndex.labelOf(request.target()));
    }

    default boolean bypasses() {
        return false;
    }

    /** Whether it may wait for a response that another request is fetching. */
    default boolean mayWait() {
        return true;
    }

    /** Whether responses go straight to a client, and not to a script or a page that is being assembled. */
    default boolean facesClient() {
        return false;
    }

    /** The fields by which a response is judged; null if it must not be stored. Borrows {@code headers}. */
    default @Nullable Headers fieldsToJudge(int status, Headers headers) {
        return headers;
    }
}
