package d2o.cache;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import d2o.cache.content.TransitBudget;
import d2o.cache.key.CacheKey;
import d2o.cache.key.ScriptHeaders;
import d2o.cache.purge.Purge;
import d2o.cache.purge.PurgeIndex;
import d2o.http.Authority;
import d2o.metrics.Metrics;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The stored responses of a server, and the fetches that will add to them. All loops share it, and it outlives a reload. */
final class CacheStore {
    /** For how long the cache remembers that a response could not be shared. */
    private static final Duration UNSHAREABLE_MEMORY = Duration.ofMinutes(2);

    /** What those notes take of the bound on memory. */
    private static final int UNSHAREABLE_SHARE = 64;

    final TransitBudget transit = new TransitBudget();
    final CacheCounters counters;

    // Upkeep runs on the calling loop. A read only tries the lock for it, and never waits.
    private final Cache<CacheKey, CacheValue> values = Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(0)
            .<CacheKey, CacheValue>weigher(CacheStore::weigh)
            .evictionListener((_, value, _) -> onEvicted(value))
            .build();

    private final Cache<CacheKey, Boolean> unshareable = Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(0)
            .<CacheKey, Boolean>weigher((key, _) -> key.weight())
            .expireAfterWrite(UNSHAREABLE_MEMORY)
            .build();

    private final PurgeIndex<CacheEntry> entries = new PurgeIndex<>();
    private final PurgeIndex<PendingEntry> pendingEntries = new PurgeIndex<>();
    private final ConcurrentMap<CacheKey, PendingEntry> joinable = new ConcurrentHashMap<>();
    private final ConcurrentMap<String, ScriptHeaders> scriptHeaders = new ConcurrentHashMap<>();
    private volatile long maxResponseBytes;

    CacheStore(Metrics metrics) {
        this.counters = new CacheCounters(metrics);
    }

    void resize(long maxBytes, long maxResponseBytes) {
        this.maxResponseBytes = maxResponseBytes;
        counters.setLimit(maxBytes);
        long forNotes = maxBytes / UNSHAREABLE_SHARE;
        values.policy().eviction().orElseThrow().setMaximum(maxBytes - forNotes);
        unshareable.policy().eviction().orElseThrow().setMaximum(forNotes);
        transit.resize(Math.max(maxBytes / 4, 2 * maxResponseBytes));
    }

    long maxResponseBytes() {
        return maxResponseBytes;
    }

    /** @param partition comes from a config, which bounds them */
    ScriptHeaders scriptHeaders(String partition) {
        return scriptHeaders.computeIfAbsent(partition, _ -> new ScriptHeaders());
    }

    // Stored responses.

    @Nullable
    CacheValue get(CacheKey key) {
        return values.getIfPresent(key);
    }

    void put(CacheKey key, CacheValue value) {
        values.asMap().compute(key, (_, former) -> {
            if (value instanceof CacheEntry entry) {
                entries.add(entry);
                entry.content.storedIn(entry);
                counters.entries.increment();
                count(entry, weigh(key, entry));
            }
            if (former instanceof CacheEntry entry) forget(entry);
            return value;
        });
    }

    /** Returns false if it had gone already. */
    boolean remove(CacheEntry entry) {
        return ifStored(entry, () -> {
            forget(entry);
            return null;
        });
    }

    void reweigh(CacheEntry entry) {
        ifStored(entry, () -> {
            count(entry, weigh(entry.key, entry));
            return entry;
        });
    }

    /** Returns the number of responses. A request that starts afterwards gets nothing that was fetched before. */
    int purge(Purge purge) {
        String label = purge.label();
        boolean isPrefix = purge.kind() == Purge.Kind.PREFIX;
        // Fills come first: one that stores its response before it is told is then found among the entries.
        if (purge.kind() == Purge.Kind.TAG) {
            pendingEntries
                    .find(PurgeIndex.labelOfTag(PendingEntry.ANY_TAG), false, null)
                    .forEach(pending -> pending.purgeTag(purge.value()));
        } else {
            pendingEntries.find(label, isPrefix, purge.host()).forEach(PendingEntry::purge);
        }
        // These notes are not indexed, so only a purge of everything finds them.
        if (isPrefix && purge.value().equals("/")) unshareable.invalidateAll();
        List<CacheEntry> covered =
                entries.find(label, isPrefix, purge.host()).distinct().toList();
        covered.forEach(purge.soft() ? entry -> entry.head.expire() : this::remove);
        return covered.size();
    }

    /** As {@link #purge}, for one target of one host. */
    void invalidate(String label, Authority host) {
        pendingEntries.find(label, false, host).forEach(PendingEntry::purge);
        entries.find(label, false, host).forEach(this::remove);
    }

    void clear() {
        purge(new Purge(Purge.Kind.PREFIX, "/", false));
        values.asMap().values().removeIf(Vary.class::isInstance);
    }

    // Fetches.

    void register(PendingEntry pending) {
        pendingEntries.add(pending);
    }

    void unregister(PendingEntry pending) {
        pendingEntries.remove(pending);
    }

    /** Lets others wait for {@code pending}. Returns the one that is under way instead, if there is one. */
    @Nullable
    PendingEntry offer(CacheKey key, PendingEntry pending) {
        return joinable.putIfAbsent(key, pending);
    }

    /** Returns whether others could wait for it until now. */
    boolean withdraw(CacheKey key, PendingEntry pending) {
        return joinable.remove(key, pending);
    }

    /** Whether the last response for this key was of no use to other requests. */
    boolean wasUnshareable(CacheKey key) {
        return unshareable.getIfPresent(key) != null;
    }

    void noteShareable(CacheKey key, boolean shareable) {
        if (shareable) unshareable.invalidate(key);
        else unshareable.put(key, true);
    }

    private boolean ifStored(CacheEntry entry, Supplier<@Nullable CacheValue> replacement) {
        AtomicBoolean found = new AtomicBoolean();
        values.asMap().computeIfPresent(entry.key, (_, value) -> {
            found.set(value.equals(entry));
            return found.get() ? replacement.get() : value;
        });
        return found.get();
    }

    private void onEvicted(@Nullable CacheValue value) {
        if (!(value instanceof CacheEntry entry)) return;
        counters.evictions.increment();
        forget(entry);
    }

    private void forget(CacheEntry entry) {
        entries.remove(entry);
        entry.content.removedWith(entry);
        counters.entries.decrement();
        count(entry, 0);
    }

    private void count(CacheEntry entry, long bytes) {
        counters.bytes.add(bytes - entry.countedBytes);
        entry.countedBytes = bytes;
    }

    private static int weigh(CacheKey key, CacheValue value) {
        return (int) Math.min(Integer.MAX_VALUE, key.weight() + value.weight());
    }
}
