package d2o.cache.purge;

import d2o.http.Authority;
import d2o.http.Target;
import java.util.List;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds what a purge covers without a walk through the whole cache. Labels are sorted, so a prefix is one range. */
public final class PurgeIndex<T extends PurgeIndex.Item> {
    /** What a purge can cover. */
    public abstract static class Item {
        private static final AtomicLong IDS = new AtomicLong();

        /** Tells it from others with the same label. */
        final long id = IDS.incrementAndGet();

        final String authority;
        protected final List<String> labels;

        /** @param urlLabels those of the targets by which it can be purged */
        protected Item(String authority, List<String> urlLabels, List<String> tags) {
            this.authority = authority;
            this.labels = Stream.concat(urlLabels.stream(), tags.stream().map(PurgeIndex::labelOfTag))
                    .toList();
        }
    }

    private record Position(String label, long id) implements Comparable<Position> {
        @Override
        public int compareTo(Position other) {
            int order = label.compareTo(other.label);
            return order != 0 ? order : Long.compare(id, other.id);
        }
    }

    private final ConcurrentNavigableMap<Position, T> items = new ConcurrentSkipListMap<>();

    /** The same for all spellings of a path. It starts with a slash. */
    public static String labelOf(Target target) {
        return target.path().equals(target.rawPath()) ? target.raw() : target.path() + target.querySuffix();
    }

    public static String labelOfTag(String tag) {
        return "#" + tag;
    }

    public void add(T item) {
        for (String label : item.labels) items.put(new Position(label, item.id), item);
    }

    public void remove(T item) {
        for (String label : item.labels) items.remove(new Position(label, item.id));
    }

    /**
     * An item comes once for each of its labels that match.
     *
     * @param host null for every host
     */
    public Stream<T> find(String label, boolean isPrefix, @Nullable Authority host) {
        // Labels are octets, so none has a greater char.
        Position end = new Position(isPrefix ? label + Character.MAX_VALUE : label, Long.MAX_VALUE);
        Stream<T> found = items.subMap(new Position(label, 0), end).values().stream();
        return host == null ? found : found.filter(item -> isSameHost(Authority.parse(item.authority), host));
    }

    private static boolean isSameHost(@Nullable Authority one, Authority other) {
        return one != null && withoutDefaults(one).equals(withoutDefaults(other));
    }

    private static Authority withoutDefaults(Authority authority) {
        int port = authority.port() == 80 || authority.port() == 443 ? -1 : authority.port();
        return new Authority(authority.withoutFinalDot().host(), port);
    }
}
