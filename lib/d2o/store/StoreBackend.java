package d2o.store;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Where the store keeps its entries. Keys and values are octets, and a null time to live has no end. The futures fail
 * with a {@link StoreFailure}.
 */
public interface StoreBackend {
    /** @param timeLeft afterwards, whether or not it was done */
    record Prolongation(boolean done, Duration timeLeft) {}

    /** @param timeLeft null if the counter does not expire */
    record Count(long sum, @Nullable Duration timeLeft) {}

    CompletableFuture<Optional<String>> get(StoreCaller caller, String key);

    CompletableFuture<?> set(StoreCaller caller, String key, String value, @Nullable Duration ttl);

    /** Gives whether the key was free. */
    CompletableFuture<Boolean> add(StoreCaller caller, String key, String value, @Nullable Duration ttl);

    /** Gives whether there was an entry. */
    CompletableFuture<Boolean> delete(StoreCaller caller, String key);

    /**
     * Gives nothing if the entry is no 64-bit integer, or the sum would be none.
     *
     * @param ttl applies only if this creates the entry
     */
    CompletableFuture<Optional<Count>> increment(StoreCaller caller, String key, long by, @Nullable Duration ttl);

    /** Adds to the time that an entry has left, unless it would then have more than {@code max}. None has no time. */
    CompletableFuture<Prolongation> prolong(StoreCaller caller, String key, Duration by, Duration max);

    /** Gives nothing if there is no entry, or it does not expire. */
    CompletableFuture<Optional<Duration>> timeLeft(StoreCaller caller, String key);

    /** Asks the other servers that share the entries to leave the computing of this one to {@code holder}. */
    default CompletableFuture<Boolean> lease(StoreCaller caller, String key, String holder, Duration ttl) {
        return CompletableFuture.completedFuture(true);
    }

    /** From now on, a {@link #set} or {@link #delete} of the key makes the {@link #fill} of this holder fail. */
    CompletableFuture<?> watch(StoreCaller caller, String key, String holder);

    /** Stores a computed value if the key is free. Gives false, and stores nothing, if the value is out of date. */
    CompletableFuture<Boolean> fill(
            StoreCaller caller, String key, String holder, String value, @Nullable Duration ttl);

    /** Ends the watch and the lease of {@code holder}, if it still has them. Nobody needs to wait for that. */
    void release(StoreCaller caller, String key, String holder);
}
