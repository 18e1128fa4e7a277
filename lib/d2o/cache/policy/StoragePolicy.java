package d2o.cache.policy;

import static d2o.http.CacheControl.ABSENT;
import static java.util.Objects.requireNonNullElse;

import d2o.http.CacheControl;
import d2o.http.Headers;
import d2o.http.HttpDates;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a response may be stored, and for how long (RFC 9111, 3 and 4.2; RFC 5861; RFC 9213).
 *
 * @param timeToLive the lifetime that a script has set, in seconds, or else {@link CacheControl#ABSENT}
 */
public record StoragePolicy(Sharing sharing, long timeToLive) {
    public static final StoragePolicy STANDARD = new StoragePolicy(Sharing.STANDARD, ABSENT);
    public static final StoragePolicy EXPLICIT = new StoragePolicy(Sharing.EXPLICIT, ABSENT);

    private static final Set<Integer> HEURISTICALLY_CACHEABLE =
            Set.of(200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501);

    /** Each answers the conditions or the range of one request. */
    private static final Set<Integer> NEVER_STORED = Set.of(206, 304, 412, 416);

    private static final long MAX_HEURISTIC_SECONDS = Duration.ofDays(1).toSeconds();

    /** The fields that a response keeps from other clients by naming them, as in {@code private="x-user"}. */
    public static List<String> unsharedFields(Headers response) {
        CacheControl control = CacheControl.of(response);
        return Stream.of("private", "no-cache")
                .flatMap(directive -> control.fieldNames(directive).stream())
                .toList();
    }

    /**
     * Null if the response must not be stored, or would be of no use.
     *
     * @param response has a {@code date}
     * @param delay how long the origin took to answer
     */
    @Nullable
    public Freshness judge(int status, Headers response, Instant now, Duration delay) {
        Directives directives = Directives.of(response);
        if (!mayStore(status, response, directives)) return null;
        long date = HttpDates.seconds(response.get("date")).orElse(now.getEpochSecond());
        long lifetime = lifetime(status, response, directives, date);
        if (lifetime == ABSENT) return null;

        CacheControl effective = directives.effective();
        boolean alwaysValidated = effective.hasUnqualified("no-cache");
        boolean neverStale = alwaysValidated || effective.has("must-revalidate") || effective.has("proxy-revalidate");
        // s-maxage implies proxy-revalidate, but whoever writes stale-if-error beside it means that.
        boolean forbidsStale = neverStale || effective.has("s-maxage");
        long ifError = neverStale ? 0 : directives.staleSeconds("stale-if-error");
        // What never was fresh may have been made for one user.
        long ifUnreachable = ifError != ABSENT ? ifError : forbidsStale || lifetime == 0 ? 0 : Freshness.FOREVER;
        Freshness freshness = new Freshness(
                alwaysValidated ? 0 : lifetime,
                initialAge(response, now.getEpochSecond() - date, delay),
                neverStale ? 0 : Math.max(0, directives.staleSeconds("stale-while-revalidate")),
                Math.max(0, ifError),
                ifUnreachable,
                forbidsStale,
                sharing == Sharing.EXPLICIT || directives.allowAuthorization());
        boolean canValidate = status == 200 && (response.contains("etag") || response.contains("last-modified"));
        return freshness.isUsableUnvalidated() || (canValidate && sharing == Sharing.STANDARD) ? freshness : null;
    }

    private boolean mayStore(int status, Headers response, Directives directives) {
        if (status < 200 || NEVER_STORED.contains(status) || response.contains("set-cookie")) return false;
        CacheControl effective = directives.effective();
        if (effective.hasUnqualified("private")) return false;
        if (sharing == Sharing.EXPLICIT) {
            CacheControl general = directives.general();
            boolean saysSo = directives.hasSurrogateAge() || effective.has("public") || effective.has("s-maxage");
            return status == 200
                    && saysSo
                    && !effective.has("no-store")
                    && !general.has("no-store")
                    && !general.hasUnqualified("private");
        }
        // Surrogate-Control has no word for it, so it cannot have been meant to overrule it.
        if (directives.surrogateRules() && directives.general().hasUnqualified("private")) return false;
        return effective.has("must-understand") ? HEURISTICALLY_CACHEABLE.contains(status) : !effective.has("no-store");
    }

    private long lifetime(int status, Headers response, Directives directives, long date) {
        long stated = directives.maxAge();
        if (stated == ABSENT && !directives.areTargeted() && response.contains("expires")) {
            List<String> expires = response.getAll("expires");
            stated = expires.size() > 1
                    ? 0
                    : Math.max(0, HttpDates.seconds(expires.getFirst()).orElse(date) - date);
        }
        boolean cacheable = HEURISTICALLY_CACHEABLE.contains(status)
                || directives.effective().has("public");
        if (timeToLive != ABSENT && (cacheable || stated > 0)) return timeToLive;
        if (stated != ABSENT || !cacheable || sharing == Sharing.EXPLICIT) return stated;
        long unchanged = date - HttpDates.seconds(response.get("last-modified")).orElse(date);
        return Math.clamp(unchanged / 10, 0, MAX_HEURISTIC_SECONDS);
    }

    /** RFC 9111, 4.2.3. An age that cannot be read makes the response stale. */
    private static long initialAge(Headers response, long sinceDate, Duration delay) {
        // A date is cut to whole seconds, so it can look a second old the moment that it is written.
        long apparent = Math.max(0, sinceDate - 1);
        if (!response.contains("age")) return apparent;
        long stated = CacheControl.parseSeconds(String.join(",", response.getAll("age")));
        return stated == ABSENT ? 1L << 31 : Math.max(apparent, stated + delay.toSeconds());
    }

    /**
     * @param general {@code cache-control}
     * @param effective the field that addresses this cache most closely
     */
    private record Directives(
            CacheControl general, CacheControl effective, boolean areTargeted, boolean surrogateRules) {
        static Directives of(Headers response) {
            CacheControl general = CacheControl.of(response);
            CacheControl surrogate = CacheControl.forSurrogate(response);
            if (surrogate.has("max-age") || surrogate.has("no-store")) {
                return new Directives(general, surrogate, true, true);
            }
            CacheControl cdn = CacheControl.forCdn(response);
            return new Directives(general, cdn.isEmpty() ? general : cdn, !cdn.isEmpty(), false);
        }

        boolean hasSurrogateAge() {
            return surrogateRules && effective.has("max-age");
        }

        boolean allowAuthorization() {
            CacheControl control = surrogateRules ? general : effective;
            return control.has("public") || control.has("s-maxage") || control.has("must-revalidate");
        }

        long maxAge() {
            if (hasSurrogateAge()) return Math.max(0, surrogateAgePart(0));
            return effective.seconds(effective.has("s-maxage") ? "s-maxage" : "max-age");
        }

        long staleSeconds(String directive) {
            if (!surrogateRules || effective.has(directive)) return effective.seconds(directive);
            long extension = directive.equals("stale-if-error") ? surrogateAgePart(1) : ABSENT;
            return extension == ABSENT ? general.seconds(directive) : extension;
        }

        /** In {@code max-age=60+600}, the second number is for how much longer a stale copy will do. */
        private long surrogateAgePart(int index) {
            String[] parts =
                    requireNonNullElse(effective.argument("max-age"), "").split("\\+", -1);
            return index < parts.length ? CacheControl.parseSeconds(parts[index]) : ABSENT;
        }
    }
}
