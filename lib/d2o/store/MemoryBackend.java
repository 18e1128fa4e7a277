package d2o.store;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import d2o.store.StoreEntry.Kind;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Entries in this server's heap. Half of the room is for values, which are evicted to make room: first those that
 * {@code fetch} can compute again. The other half is for what {@code add} and {@code incr} wrote, which never is:
 * otherwise a client could flood the store to reset the counter that limits it, or to have a thing done twice.
 *
 * <p>Caffeine's locks are taken by callers alone, as its upkeep runs on the caller. No event loop comes here.
 */
final class MemoryBackend implements StoreBackend {
    private static final long NEVER = Long.MAX_VALUE;

    private final long origin = System.nanoTime();
    private final AtomicLong valueBytes = new AtomicLong();
    private final AtomicLong pinnedBytes = new AtomicLong();
    private final EvictionOrder fetched = new EvictionOrder();
    private final EvictionOrder set = new EvictionOrder();
    private volatile long capacityOfEachHalf;

    /** For each key, the holders that may still fill it. A Set is only touched while its key is being computed. */
    private final ConcurrentMap<String, Set<String>> watchers = new ConcurrentHashMap<>();

    private final Cache<String, StoreEntry> cache = Caffeine.newBuilder()
            .executor(Runnable::run)
            .expireAfter(Expiry.<String, StoreEntry>writing((_, entry) -> Duration.ofNanos(entry.expiresAt - now())))
            .<String, StoreEntry>removalListener((_, entry, _) -> {
                if (entry != null) uncount(entry);
            })
            .build();

    void resize(long bytes) {
        capacityOfEachHalf = bytes / 2;
        evictAllBut(null);
    }

    void clear() {
        watchers.clear();
        cache.invalidateAll();
    }

    @Override
    public CompletableFuture<Optional<String>> get(StoreCaller caller, String key) {
        StoreEntry entry = cache.getIfPresent(key);
        if (entry == null) return completedFuture(Optional.empty());
        if (entry.kind != Kind.PINNED) orderOf(entry).touch(entry);
        return completedFuture(Optional.of(entry.value));
    }

    @Override
    public CompletableFuture<?> set(StoreCaller caller, String key, String value, @Nullable Duration ttl) {
        watchers.remove(key);
        StoreEntry entry = new StoreEntry(key, value, expiry(ttl), Kind.SET);
        count(entry);
        cache.put(key, entry);
        evictAllBut(entry);
        return completedFuture(true);
    }

    @Override
    public CompletableFuture<Boolean> add(StoreCaller caller, String key, String value, @Nullable Duration ttl) {
        if (cache.getIfPresent(key) != null) return completedFuture(false);
        StoreEntry entry = new StoreEntry(key, value, expiry(ttl), Kind.PINNED);
        return hasRoomFor(entry) ? completedFuture(replace(null, entry)) : full();
    }

    @Override
    public CompletableFuture<Boolean> delete(StoreCaller caller, String key) {
        watchers.remove(key);
        return completedFuture(cache.asMap().remove(key) != null);
    }

    @Override
    public CompletableFuture<Optional<Count>> increment(
            StoreCaller caller, String key, long by, @Nullable Duration ttl) {
        while (true) {
            StoreEntry old = cache.getIfPresent(key);
            long sum;
            try {
                sum = Math.addExact(old == null ? 0 : Long.parseLong(old.value), by);
            } catch (NumberFormatException | ArithmeticException _) {
                return completedFuture(Optional.empty());
            }
            StoreEntry next =
                    new StoreEntry(key, Long.toString(sum), old == null ? expiry(ttl) : old.expiresAt, Kind.PINNED);
            if ((old == null || old.kind != Kind.PINNED) && !hasRoomFor(next)) return full();
            if (replace(old, next)) return completedFuture(Optional.of(new Count(sum, timeLeftOf(next))));
        }
    }

    @Override
    public CompletableFuture<Prolongation> prolong(StoreCaller caller, String key, Duration by, Duration max) {
        while (true) {
            StoreEntry old = cache.getIfPresent(key);
            long now = now();
            Duration left = Duration.ofNanos(old == null ? 0 : Math.max(0, old.expiresAt - now));
            Duration longer = left.plus(by);
            if (longer.compareTo(max) > 0) return completedFuture(new Prolongation(false, left));
            StoreEntry next = new StoreEntry(key, "0", now + longer.toNanos(), Kind.PINNED);
            if ((old == null || old.kind != Kind.PINNED) && !hasRoomFor(next)) return full();
            if (replace(old, next)) return completedFuture(new Prolongation(true, longer));
        }
    }

    @Override
    public CompletableFuture<Optional<Duration>> timeLeft(StoreCaller caller, String key) {
        StoreEntry entry = cache.getIfPresent(key);
        return completedFuture(Optional.ofNullable(entry).map(this::timeLeftOf));
    }

    @Override
    public CompletableFuture<?> watch(StoreCaller caller, String key, String holder) {
        watchers.compute(key, (_, known) -> {
            Set<String> holders = known == null ? new HashSet<>() : known;
            holders.add(holder);
            return holders;
        });
        return completedFuture(true);
    }

    @Override
    public CompletableFuture<Boolean> fill(
            StoreCaller caller, String key, String holder, String value, @Nullable Duration ttl) {
        StoreEntry entry = new StoreEntry(key, value, expiry(ttl), Kind.FETCHED);
        AtomicBoolean current = new AtomicBoolean();
        // In one step with the check, so that a delete comes either before both or after both.
        watchers.computeIfPresent(key, (_, holders) -> {
            current.set(holders.contains(holder));
            if (current.get()) replace(null, entry);
            return holders;
        });
        evictAllBut(entry);
        return completedFuture(current.get());
    }

    @Override
    public void release(StoreCaller caller, String key, String holder) {
        watchers.computeIfPresent(key, (_, holders) -> holders.remove(holder) && holders.isEmpty() ? null : holders);
    }

    /** Stores {@code next} if its key still has {@code old}, which is null for no entry. */
    private boolean replace(@Nullable StoreEntry old, StoreEntry next) {
        count(next);
        boolean stored = old == null
                ? cache.asMap().putIfAbsent(next.key, next) == null
                : cache.asMap().replace(next.key, old, next);
        if (!stored) uncount(next);
        return stored;
    }

    private void evictAllBut(@Nullable StoreEntry newest) {
        if (valueBytes.get() > capacityOfEachHalf) cache.cleanUp();
        while (valueBytes.get() > capacityOfEachHalf) {
            StoreEntry oldest = fetched.pollOldest(newest);
            if (oldest == null) oldest = set.pollOldest(newest);
            if (oldest == null) return;
            cache.asMap().remove(oldest.key, oldest);
        }
    }

    private boolean hasRoomFor(StoreEntry pinned) {
        if (pinnedBytes.get() + pinned.bytes() > capacityOfEachHalf) cache.cleanUp();
        return pinnedBytes.get() + pinned.bytes() <= capacityOfEachHalf;
    }

    private static <T> CompletableFuture<T> full() {
        return failedFuture(
                new StoreFailure(StoreFailure.Kind.FULL, "no room for another entry of add or incr (store.max-bytes)"));
    }

    private void count(StoreEntry entry) {
        bytesOf(entry).addAndGet(entry.bytes());
        if (entry.kind != Kind.PINNED) orderOf(entry).add(entry);
    }

    private void uncount(StoreEntry entry) {
        bytesOf(entry).addAndGet(-entry.bytes());
        if (entry.kind != Kind.PINNED) orderOf(entry).remove(entry);
    }

    private AtomicLong bytesOf(StoreEntry entry) {
        return entry.kind == Kind.PINNED ? pinnedBytes : valueBytes;
    }

    private EvictionOrder orderOf(StoreEntry entry) {
        return entry.kind == Kind.FETCHED ? fetched : set;
    }

    private @Nullable Duration timeLeftOf(StoreEntry entry) {
        return entry.expiresAt == NEVER ? null : Duration.ofNanos(Math.max(0, entry.expiresAt - now()));
    }

    private long expiry(@Nullable Duration ttl) {
        return ttl == null ? NEVER : now() + ttl.toNanos();
    }

    private long now() {
        return System.nanoTime() - origin;
    }
}
