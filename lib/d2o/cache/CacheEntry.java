package d2o.cache;

import d2o.cache.content.StoredContent;
import d2o.cache.key.CacheKey;
import d2o.cache.purge.PurgeIndex;
import java.util.List;
import java.util.stream.Stream;

/** One stored response. */
final class CacheEntry implements CacheValue, PurgeIndex.Item, StoredContent.Owner {
    private static final int BYTES_PER_LABEL = 128;

    final CacheKey key;
    final StoredHead head;
    final StoredContent content;

    private final CacheStore store;
    private final long id;
    private final List<String> labels;

    /** What the store's figures hold for it. Changed only while the store locks its key. */
    long countedBytes;

    /** @param urlLabels the targets by which it can be purged */
    CacheEntry(CacheStore store, CacheKey key, List<String> urlLabels, StoredHead head, StoredContent content) {
        this.store = store;
        this.id = store.nextId();
        this.key = key;
        this.head = head;
        this.content = content;
        this.labels = Stream.concat(urlLabels.stream(), head.tags.stream().map(PurgeIndex::labelOfTag))
                .toList();
    }

    @Override
    public long id() {
        return id;
    }

    @Override
    public String authority() {
        return key.authority();
    }

    @Override
    public List<String> labels() {
        return labels;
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
