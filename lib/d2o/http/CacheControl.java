package d2o.http;

import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The directives of {@code cache-control} (RFC 9111, 5.2), or of a field that addresses only some caches. Ask for them
 * in lower case. Of a directive that is given twice, the first counts.
 */
public final class CacheControl {
    /** What {@link #seconds} returns for a directive that is not there. */
    public static final long ABSENT = -1;

    /** The name by which {@code Surrogate-Control} can address this server. */
    public static final String SURROGATE_NAME = "d2o";

    private static final CacheControl NONE = new CacheControl(Map.of());

    /** Any greater number of seconds means this many (RFC 9111, 1.2.2). */
    private static final long MAX_SECONDS = 1L << 31;

    private static final Pattern DICTIONARY_MEMBER = Pattern.compile("[a-z*][a-z0-9_.*-]*+(=\\S.*|;.*)?");

    private static final Field GENERAL = new Field(CACHE_CONTROL, CacheControl::parse);
    private static final Field SURROGATE = new Field("surrogate-control", CacheControl::parseForSurrogate);

    /** A directive without an argument has an empty one. */
    private final Map<String, String> arguments;

    private CacheControl(Map<String, String> arguments) {
        this.arguments = arguments;
    }

    public static CacheControl of(Headers headers) {
        return GENERAL.read(headers);
    }

    /** {@code CDN-Cache-Control} (RFC 9213). It is empty unless it is a well-formed structured field. */
    public static CacheControl forCdn(Headers headers) {
        if (!headers.contains("cdn-cache-control")) return NONE;
        List<String> directives = new ArrayList<>();
        for (String member : items(headers, "cdn-cache-control")) {
            if (!DICTIONARY_MEMBER.matcher(member).matches() || member.startsWith("max-age=\"")) return NONE;
            String directive = split(member, ';').getFirst();
            // In a dictionary the last of a name counts, and ?0 is false.
            if (!directive.endsWith("=?0")) directives.addFirst(directive.replace("=?1", ""));
        }
        return parse(directives);
    }

    /** The directives of {@code Surrogate-Control} that apply here: first those that name us, then those for all. */
    public static CacheControl forSurrogate(Headers headers) {
        return SURROGATE.read(headers);
    }

    private static CacheControl parseForSurrogate(List<String> items) {
        List<String> directives = new ArrayList<>();
        for (String item : items) {
            List<String> parts = split(item, ';');
            if (parts.size() == 1) directives.add(parts.getFirst());
            else if (parts.size() == 2 && parts.getLast().equalsIgnoreCase(SURROGATE_NAME)) {
                directives.addFirst(parts.getFirst());
            }
        }
        return parse(directives);
    }

    /** A number of seconds as HTTP writes it, or {@link #ABSENT} for any other text. */
    public static long parseSeconds(String text) {
        long seconds = text.isEmpty() ? ABSENT : 0;
        for (int i = 0; i < text.length(); i++) {
            int digit = text.charAt(i) - '0';
            if (digit < 0 || digit > 9) return ABSENT;
            seconds = Math.min(seconds * 10 + digit, MAX_SECONDS);
        }
        return seconds;
    }

    public boolean isEmpty() {
        return arguments.isEmpty();
    }

    public boolean has(String directive) {
        return arguments.containsKey(directive);
    }

    /** Without its quotes. It is empty if the directive has none, and null if the directive is not there. */
    public @Nullable String argument(String directive) {
        return arguments.get(directive);
    }

    /** The argument as seconds, or {@link #ABSENT}. A malformed one is 0, which errs on the side of stale. */
    public long seconds(String directive) {
        String argument = arguments.get(directive);
        return argument == null ? ABSENT : Math.max(0, parseSeconds(argument));
    }

    /** Whether it covers the whole response, unlike {@code private="set-cookie"}. */
    public boolean hasUnqualified(String directive) {
        return has(directive) && fieldNames(directive).isEmpty();
    }

    /** The fields that {@code private} or {@code no-cache} is limited to. */
    public List<String> fieldNames(String directive) {
        return split(arguments.getOrDefault(directive, ""), ',');
    }

    private static CacheControl parse(List<String> directives) {
        Map<String, String> arguments = new HashMap<>();
        for (String directive : directives) {
            int equals = directive.indexOf('=');
            String name = (equals < 0 ? directive : directive.substring(0, equals)).toLowerCase(Locale.ROOT);
            // The bare form of private and no-cache is the stricter, so it wins wherever it stands.
            if (equals < 0) arguments.put(name, "");
            else arguments.putIfAbsent(name.strip(), unquote(directive.substring(equals + 1)));
        }
        return new CacheControl(arguments);
    }

    private static List<String> items(Headers headers, CharSequence name) {
        List<String> items = new ArrayList<>();
        for (String line : headers.getAll(name)) items.addAll(split(line, ','));
        return items;
    }

    /** Splits outside quoted strings, and leaves out empty parts. A quote that is never closed hides nothing. */
    private static List<String> split(String text, char separator) {
        List<String> parts = new ArrayList<>();
        int start = 0;
        boolean quotesClose = true;
        for (int at = 0; at <= text.length(); at++) {
            if (at == text.length() || text.charAt(at) == separator) {
                String part = text.substring(start, at).strip();
                if (!part.isEmpty()) parts.add(part);
                start = at + 1;
            } else if (quotesClose && text.charAt(at) == '"') {
                int end = closingQuote(text, at);
                quotesClose = end >= 0;
                if (quotesClose) at = end;
            }
        }
        return parts;
    }

    private static int closingQuote(String text, int opening) {
        for (int at = opening + 1; at < text.length(); at++) {
            if (text.charAt(at) == '"') return at;
            if (text.charAt(at) == '\\') at++;
        }
        return -1;
    }

    private static String unquote(String text) {
        boolean quoted = text.startsWith("\"") && closingQuote(text, 0) == text.length() - 1;
        return quoted ? text.substring(1, text.length() - 1).replaceAll("\\\\(.)", "$1") : text;
    }

    /** Reads one field, and remembers the last few values, as a site sends the same ones over and over. */
    private static final class Field {
        private static final int SLOTS = 64;
        private static final int MAX_REMEMBERED_LENGTH = 200;

        private record Parsed(String line, CacheControl control) {}

        private final CharSequence name;
        private final Function<List<String>, CacheControl> parser;

        /** Its entries are immutable, so threads may race for it. */
        private final @Nullable Parsed[] recent = new Parsed[SLOTS];

        Field(CharSequence name, Function<List<String>, CacheControl> parser) {
            this.name = name;
            this.parser = parser;
        }

        CacheControl read(Headers headers) {
            CharSequence sole = headers.sole(name);
            if (sole == null || sole.length() > MAX_REMEMBERED_LENGTH) {
                return headers.contains(name) ? parser.apply(items(headers, name)) : NONE;
            }
            String line = sole.toString();
            int slot = line.hashCode() & (SLOTS - 1);
            Parsed parsed = recent[slot];
            if (parsed == null || !parsed.line().equals(line)) {
                parsed = new Parsed(line, parser.apply(split(line, ',')));
                recent[slot] = parsed;
            }
            return parsed.control();
        }
    }
}
