package d2o.filter.expires;

import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.core.Filter;
import d2o.core.settings.Setting;
import d2o.http.CacheControl;
import d2o.http.Headers;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Adds a {@code max-age} to the responses that caches may keep. */
public final class Expires implements Filter.OfHeaders {
    private static final Pattern PERIOD = Pattern.compile("(\\d{1,10})\\s*(second|minute|hour|day|month|year)s?");
    private static final Set<Integer> STATUSES = Set.of(200, 201, 204, 206, 301, 302, 303, 304, 307);
    private static final Setting<Optional<Filter>> FILTER = Setting.withDefault(Optional.empty());

    public static final Feature FEATURE = Feature.of(
                    "Expiry",
                    Directive.named("expires")
                            .doc("Adds `max-age` to the `cache-control` of successes and redirects that have none."
                                    + " Give a number and `second`, `minute`, `hour`, `day`, `month` (30 days) or"
                                    + " `year` (365 days). Default: `OFF`.")
                            .example("expires: 2 hours")
                            .sets(FILTER, Expires::parse))
            .withFilter(scope -> scope.get(FILTER));

    private final String maxAge;

    private Expires(Duration period) {
        this.maxAge = "max-age=" + period.toSeconds();
    }

    private static Optional<Filter> parse(Node node) {
        if (node.isFlag() && !node.flag()) return Optional.empty();
        Matcher period = PERIOD.matcher(node.text().strip().toLowerCase(Locale.ROOT));
        if (!period.matches()) throw node.expected("OFF, or a number and second, minute, hour, day, month or year");
        Duration unit =
                switch (period.group(2)) {
                    case "second" -> Duration.ofSeconds(1);
                    case "minute" -> Duration.ofMinutes(1);
                    case "hour" -> Duration.ofHours(1);
                    case "day" -> Duration.ofDays(1);
                    case "month" -> Duration.ofDays(30);
                    default -> Duration.ofDays(365);
                };
        return Optional.of(new Expires(unit.multipliedBy(Long.parseLong(period.group(1)))));
    }

    @Override
    public void editHeaders(int status, Headers headers) {
        if (STATUSES.contains(status) && !hasMaxAge(headers)) headers.append(CACHE_CONTROL, maxAge);
    }

    /** A cache may take a response with two of them for stale (RFC 9111, 4.2.1). */
    private static boolean hasMaxAge(Headers headers) {
        return CacheControl.of(headers).has("max-age");
    }
}
