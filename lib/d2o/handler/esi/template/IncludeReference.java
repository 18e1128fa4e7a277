package d2o.handler.esi.template;

import java.util.HexFormat;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The {@code src} or {@code alt} of an include: a URL reference, perhaps with variables. */
public final class IncludeReference {
    private static final int MAX_URL_BYTES = 32 * 1024;
    private static final HexFormat HEX = HexFormat.of().withUpperCase();

    private static final Pattern UNSAFE = Pattern.compile("[^\\w.~:/?#\\[\\]@!$&'()*+,;=%-]|%(?!\\p{XDigit}{2})");
    private static final Pattern UNSAFE_IN_VALUE = Pattern.compile("[^\\w.~-]");
    private static final Pattern UNSAFE_IN_QUERY = Pattern.compile("[^\\w.~%&=+-]");
    private static final Pattern UNSAFE_IN_HOST = Pattern.compile("[^\\w.:\\[\\]-]");
    private static final Pattern SEPARATOR = Pattern.compile("(?i)/|%2f|%5c");
    private static final Pattern PARENT = Pattern.compile("(?i)(\\.|%2e){2}");

    private final String text;
    private final Interpolation interpolation;

    /** The URL, if it has no variables. */
    private final @Nullable String constant;

    private final boolean isPlainPath;

    IncludeReference(String text) {
        this.text = text;
        this.interpolation = Interpolation.parse(text, () -> {});
        this.constant = interpolation.variables().isEmpty() ? percentEncode(text.strip(), UNSAFE) : null;
        this.isPlainPath = constant != null && isPlainPath(constant);
    }

    /** As the author wrote it. */
    public String text() {
        return text;
    }

    /** The usual source, such as {@code /cart}, needs no resolving. Null for any other. */
    public @Nullable String plainPath() {
        return isPlainPath ? constant : null;
    }

    /** @throws EsiException if the values make no URL that the author could have meant */
    public String expand(Variables values) {
        if (constant != null) return constant;
        String url = interpolation.expand(variable -> escape(variable, values.valueOf(variable)), MAX_URL_BYTES);
        if (url.length() > MAX_URL_BYTES) throw new EsiException("its URL is longer than " + MAX_URL_BYTES + " bytes");
        // No escape hides a ".." from a server, so a value that would lead out of the author's folder is refused.
        String intended = interpolation.expand(_ -> "x", MAX_URL_BYTES);
        if (stepsUp(url) > stepsUp(intended)) throw new EsiException("a variable puts \"..\" in its path");
        return percentEncode(url.strip(), UNSAFE);
    }

    private static boolean isPlainPath(String url) {
        return url.startsWith("/") && !url.startsWith("//") && !url.contains("/.") && !url.contains("#");
    }

    /** A whole query is escaped already, and a host needs its port. */
    private static String escape(Variable variable, String value) {
        return switch (variable.key() == null ? variable.name() : "") {
            case "QUERY_STRING" -> percentEncode(value, UNSAFE_IN_QUERY);
            case "HTTP_HOST" -> percentEncode(value, UNSAFE_IN_HOST);
            default -> percentEncode(value, UNSAFE_IN_VALUE);
        };
    }

    private static String percentEncode(String octets, Pattern unsafe) {
        return unsafe.matcher(octets)
                .replaceAll(match -> "%" + HEX.toHexDigits((byte) match.group().charAt(0)));
    }

    private static long stepsUp(String url) {
        return SEPARATOR
                .splitAsStream(url.split("[?#]", 2)[0])
                .filter(PARENT.asMatchPredicate())
                .count();
    }
}
