package d2o.config.yaml;

import d2o.config.Node;
import d2o.config.Node.Entry;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The merge key, {@code <<}, in mappings whose keys may repeat. */
final class MergeKeys {
    private static final String KEY = "<<";

    private MergeKeys() {}

    /**
     * Splices the merged entries in where {@code <<} stands. One whose key comes later is left out; one whose key came
     * earlier stays as a repeat, marked as {@linkplain Entry#overridden overridden}.
     */
    static List<Entry> resolve(List<Entry> written) {
        Set<String> explicit = new HashSet<>();
        written.forEach(entry -> explicit.add(entry.key().text()));
        if (!explicit.contains(KEY)) return List.copyOf(written);

        Deque<Entry> resolved = new ArrayDeque<>();
        Map<String, Integer> sourceOfKey = new HashMap<>();
        int source = 0;
        for (Entry entry : written.reversed()) {
            if (!entry.key().text().equals(KEY)) {
                sourceOfKey.put(entry.key().text(), -1);
                resolved.addFirst(entry);
                continue;
            }
            for (Node mapping : entry.value().oneOrMany()) {
                if (!mapping.isMapping()) throw mapping.expected("a mapping to merge");
                source++;
                for (Entry merged : mapping.entries().reversed()) {
                    String key = merged.key().text();
                    sourceOfKey.putIfAbsent(key, source);
                    if (sourceOfKey.getOrDefault(key, -1) != source) continue;
                    resolved.addFirst(
                            new Entry(merged.key(), merged.value(), merged.overridden() || explicit.contains(key)));
                }
            }
        }
        return List.copyOf(resolved);
    }
}
