package d2o.cache;

import d2o.cache.content.StoredContent;
import d2o.cache.key.CacheKey;
import d2o.cache.purge.PurgeIndex;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What all loops see of a {@link CacheFill}: requests wait for it here, and purges find it here. Its lock orders those
 * against the publishing and the storing of the response.
 */
final class PendingEntry extends PurgeIndex.Item {
    /** Until its response arrives, nobody knows which tags it has. */
    static final String ANY_TAG = "";

    private static final int MAX_PURGED_TAGS = 1024;

    private final CacheStore store;
    private final CacheKey key;
    private final List<String> urlLabels;
    private final List<String> staleTags;

    // The rest is guarded by this.
    private final Set<CacheLookup> waiters = new LinkedHashSet<>();
    private final Set<String> purgedTags = new HashSet<>();

    /** Where other requests find it. Only the fill's loop changes it, so that loop may read it without the lock. */
    private CacheKey waitingKey;

    private @Nullable FillOutcome outcome;
    private @Nullable Runnable onWaiterLeft;
    private boolean purged;

    /**
     * @param key that of the response, before {@code vary} narrows it
     * @param urlLabels the targets by which it can be purged
     * @param staleTags those of the stored response that it may confirm
     */
    PendingEntry(CacheStore store, CacheKey key, CacheKey waitingKey, List<String> urlLabels, List<String> staleTags) {
        super(key.authority(), urlLabels, List.of(ANY_TAG));
        this.store = store;
        this.key = key;
        this.waitingKey = waitingKey;
        this.urlLabels = urlLabels;
        this.staleTags = staleTags;
    }

    // On any thread.

    /** Returns the outcome if there is one already. Otherwise {@code waiter} gets it later, on its own loop. */
    synchronized @Nullable FillOutcome join(CacheLookup waiter) {
        if (purged) return new FillOutcome.Discarded();
        if (outcome == null) waiters.add(waiter);
        return outcome;
    }

    synchronized void leave(CacheLookup waiter) {
        waiters.remove(waiter);
        if (onWaiterLeft != null) onWaiterLeft.run();
    }

    synchronized void purge() {
        purged = true;
        withdraw();
    }

    synchronized void purgeTag(String tag) {
        boolean tagged = staleTags.contains(tag)
                || (outcome instanceof FillOutcome.Shared shared
                        && shared.head().tags.contains(tag));
        if (tagged || purgedTags.size() == MAX_PURGED_TAGS) purge();
        else if (outcome == null) purgedTags.add(tag);
    }

    // On the fill's loop.

    /** Lets others wait for it. Returns the one that is under way instead, if there is one. */
    @Nullable
    PendingEntry offer() {
        return store.offer(waitingKey, this);
    }

    /** No further request will wait for it. */
    void withdraw() {
        store.withdraw(waitingKey, this);
    }

    synchronized boolean hasWaiters() {
        return !waiters.isEmpty();
    }

    /** @param action runs on the loop of the one who leaves */
    synchronized void whenWaiterLeaves(Runnable action) {
        onWaiterLeft = action;
    }

    /** Tells the requests that come later whether waiting is of use. */
    void noteShareable(boolean shareable) {
        store.noteShareable(waitingKey, shareable);
    }

    /** Once the store knows what the response varies by, requests look for it under the key of their variant. */
    synchronized void moveTo(CacheKey variantKey) {
        if (variantKey.equals(waitingKey)) return;
        if (store.withdraw(waitingKey, this)) store.offer(variantKey, this);
        waitingKey = variantKey;
    }

    void publish(FillOutcome result) {
        List<CacheLookup> waiting;
        FillOutcome told;
        synchronized (this) {
            if (result instanceof FillOutcome.Shared shared
                    && shared.head().tags.stream().anyMatch(purgedTags::contains)) {
                purge();
            }
            outcome = result;
            told = purged ? new FillOutcome.Discarded() : result;
            waiting = List.copyOf(waiters);
            waiters.clear();
        }
        if (!(result instanceof FillOutcome.Shared)) withdraw();
        for (CacheLookup waiter : waiting) waiter.loop.execute(() -> waiter.onOutcome(told));
    }

    /** Stores the response unless it has been purged. The lock keeps a purge from passing between the two. */
    synchronized void keep(StoredContent content) {
        if (purged || !(outcome instanceof FillOutcome.Shared shared)) return;
        CacheKey variantKey = key.narrowedBy(shared.selection());
        store.put(variantKey, new CacheEntry(store, variantKey, urlLabels, shared.head(), content));
    }
}
