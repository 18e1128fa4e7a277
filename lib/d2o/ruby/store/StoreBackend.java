package d2o.ruby.store;

import java.time.Duration;
import java.util.OptionalLong;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * Where the store keeps its entries. Keys and values are octets, and a null time to live has no end. Only Ruby threads
 * call these methods, which may wait or throw a {@code StoreFailure}.
 */
interface StoreBackend {
    @Nullable
    String get(ThreadContext context, String key);

    void set(ThreadContext context, String key, String value, @Nullable Duration ttl);

    /** Returns whether the key was free. */
    boolean add(ThreadContext context, String key, String value, @Nullable Duration ttl);

    /** Returns whether there was an entry. */
    boolean delete(ThreadContext context, String key);

    /**
     * Returns the sum; nothing if the entry is no 64-bit integer, or the sum would be none.
     *
     * @param ttl applies only if this creates the entry
     */
    OptionalLong increment(ThreadContext context, String key, long by, @Nullable Duration ttl);

    /** Null if there is no entry, or it does not expire. */
    @Nullable
    Duration timeLeft(ThreadContext context, String key);

    /** Asks the other servers that share the entries to leave the computing of this one to {@code holder}. */
    default boolean lease(ThreadContext context, String key, String holder, Duration term) {
        return true;
    }

    /** From now on, a {@link #set} or {@link #delete} of the key makes the {@link #fill} of this holder fail. */
    void watch(ThreadContext context, String key, String holder);

    /** Stores a computed value if the key is free. Returns false, and stores nothing, if the value is out of date. */
    boolean fill(ThreadContext context, String key, String holder, String value, @Nullable Duration ttl);

    /** Ends the watch and the lease of {@code holder}, if it still has them. Never waits or fails. */
    void release(ThreadContext context, String key, String holder);
}
