package d2o.cache;

import d2o.cache.content.StoredContent;
import d2o.cache.key.CacheKey;
import d2o.cache.purge.PurgeIndex;
import java.util.List;

/** One stored response. */
final class CacheEntry extends PurgeIndex.Item implements CacheValue, StoredContent.Owner {
    private static final int BYTES_PER_LABEL = 128;

    final CacheKey key;
    final StoredHead head;
    final StoredContent content;

    private final CacheStore store;

    /** What the store's figures hold for it. Changed only while the store locks its key. */
    long countedBytes;

    /** @param urlLabels the targets by which it can be purged */
    CacheEntry(CacheStore store, CacheKey key, List<String> urlLabels, StoredHead head, StoredContent content) {
        super(key.authority(), urlLabels, head.tags);
        this.store = store;
        this.key = key;
        this.head = head;
        this.content = content;
    }

    @Override
    public long weight() {
        long weight = head.weight() + content.weight();
        for (String label : labels) weight += BYTES_PER_LABEL + 2L * label.length();
        return weight;
    }

    @Override
    public void reweigh() {
        store.reweigh(this);
    }
}
