package d2o.cache.key;

import d2o.http.Octets;
import d2o.http.Target;
import java.util.Comparator;

/**
 * What makes two requests the same. It is comparable so that keys which a client has made collide stay cheap to find.
 *
 * @param partition who answers, such as one path of one configured host
 * @param variant all else that tells responses apart: what scripts chose, and the values that {@code vary} names
 */
public record CacheKey(String partition, String scheme, String authority, String target, String variant)
        implements Comparable<CacheKey> {
    private static final int OVERHEAD_BYTES = 192;
    private static final Comparator<CacheKey> ORDER = Comparator.comparing(CacheKey::target)
            .thenComparing(CacheKey::variant)
            .thenComparing(CacheKey::authority)
            .thenComparing(CacheKey::scheme)
            .thenComparing(CacheKey::partition);

    /** Adds one named value to a variant. The length keeps any value from passing for more than itself. */
    static void describe(StringBuilder variant, String kind, CharSequence name, CharSequence value) {
        variant.append('\n').append(kind).append(' ').append(name).append(' ');
        variant.append(value.length()).append(' ').append(value);
    }

    public CacheKey narrowedBy(String selection) {
        if (selection.isEmpty()) return this;
        return new CacheKey(partition, scheme, authority, target, variant.isEmpty() ? selection : variant + selection);
    }

    /** For the error log, so without the query. */
    public String describe() {
        String path = Target.of(target).rawPath();
        return Octets.toText(authority + path.substring(0, Math.min(path.length(), 200)));
    }

    public int weight() {
        return OVERHEAD_BYTES + authority.length() + target.length() + variant.length();
    }

    @Override
    public int compareTo(CacheKey other) {
        return ORDER.compare(this, other);
    }
}
