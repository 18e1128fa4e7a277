package d2o.cache.key;

import static d2o.http.CacheControl.ABSENT;

import d2o.core.Exchange;
import d2o.core.Route;
import d2o.http.CacheControl;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a script that declined asks of the cache. It travels as an attachment of the exchange, so no header from a
 * client can stand in for it.
 *
 * @param key replaces the path and query in the key; the host stays in it
 * @param timeToLive in seconds, or {@link CacheControl#ABSENT}
 * @param ignoredHeaders fields that scripts set and that make no difference to the response
 */
public record CacheOverride(@Nullable String key, long timeToLive, boolean bypass, List<String> ignoredHeaders) {
    public static final CacheOverride NONE = new CacheOverride(null, ABSENT, false, List.of());

    /** Subrequests and internal redirects inherit attachments, but an override is about one URL. */
    private record Attached(CacheOverride override, Route route, String target) {}

    /**
     * Reads one {@code x-fallthru-cache-*} header.
     *
     * @param option the rest of its name
     * @throws IllegalArgumentException saying what is expected
     */
    public static CacheOverride parse(String option, String value) {
        return switch (option) {
            case "key" -> new CacheOverride(value, ABSENT, false, List.of());
            case "ttl" -> {
                long seconds = CacheControl.parseSeconds(value);
                if (seconds == ABSENT) throw expected("whole seconds", value);
                yield new CacheOverride(null, seconds, false, List.of());
            }
            case "bypass" -> {
                if (!List.of("true", "false", "1", "0").contains(value)) throw expected("true or false", value);
                yield new CacheOverride(null, ABSENT, value.equals("true") || value.equals("1"), List.of());
            }
            case "ignore" ->
                new CacheOverride(null, ABSENT, false, List.of(value.strip().split("[\\s,]+")));
            default -> throw expected("key, ttl, bypass or ignore at the end of the name", option);
        };
    }

    private static IllegalArgumentException expected(String what, String got) {
        return new IllegalArgumentException("expected " + what + ", got \"" + got + "\"");
    }

    @SuppressWarnings("ReferenceEquality") // Two hosts can have routes that are equal.
    static CacheOverride of(Exchange exchange) {
        Attached attached = exchange.attachment(Attached.class);
        boolean applies = attached != null
                && attached.route() == exchange.route()
                && attached.target().equals(exchange.request().target().raw());
        return attached != null && applies ? attached.override() : NONE;
    }

    /** Adds to what earlier scripts of the chain have asked for. */
    public void attachTo(Exchange exchange) {
        CacheOverride merged = of(exchange).and(this);
        exchange.attach(new Attached(
                merged, exchange.route(), exchange.request().target().raw()));
    }

    public CacheOverride and(CacheOverride later) {
        return new CacheOverride(
                later.key == null ? key : later.key,
                later.timeToLive == ABSENT ? timeToLive : later.timeToLive,
                bypass || later.bypass,
                Stream.concat(ignoredHeaders.stream(), later.ignoredHeaders.stream())
                        .toList());
    }
}
