package d2o.cache.content;

import d2o.http.Body;
import d2o.http.ByteRange;
import d2o.loop.Loop;
import org.jspecify.annotations.Nullable;

/** The bytes of a shared response, whole or still arriving. Any loop may read them. */
public sealed interface CachedContent permits StoredContent, ArrivingContent {
    /** {@link Body#UNKNOWN_LENGTH} if the origin has not said. */
    long length();

    /**
     * A body for use on {@code loop}. Null if the start of the content has been let go.
     *
     * @param range null for all of it
     */
    @Nullable
    Body open(Loop loop, @Nullable ByteRange range);
}
