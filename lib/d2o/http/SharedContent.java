package d2o.http;

import org.jspecify.annotations.Nullable;

/** The whole content of a stored response, with what has been worked out from it. Any loop may use it. */
public interface SharedContent {
    /** Never modify them. */
    byte[] bytes();

    /** What was kept under this key, if anything. */
    @Nullable
    Object derived(Object key);

    /**
     * Keeps an immutable value, such as a compressed form, for as long as the content is kept.
     *
     * @param bytes the memory that the value takes, which counts towards the cache's bound
     */
    void keep(Object key, Object value, long bytes);

    /** A body that yields {@code form}, an array that is kept with this content. */
    Body bodyOf(byte[] form);
}
