package d2o.ruby.trusterd;

import d2o.http.Target;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A request's target as Trusterd sees it. All text is in octets. */
final class Uris {
    private static final Pattern ESCAPE = Pattern.compile("%(\\p{XDigit}{2})");
    private static final Pattern DOT_SEGMENT = Pattern.compile("/\\.\\.?(/|\\z)");

    private Uris() {}

    /** The decoded path; null if it is not to be served. Slashes are merged, or "//admin" would pass for another. */
    static @Nullable String checkedPath(Target target) {
        String path = decode(target.rawPath());
        if (!path.startsWith("/") || path.indexOf('\\') >= 0 || path.indexOf(0) >= 0) return null;
        if (path.contains("/.") && DOT_SEGMENT.matcher(path).find()) return null;
        return Target.mergeSlashes(path);
    }

    static String decode(String text) {
        if (text.indexOf('%') < 0) return text;
        return ESCAPE.matcher(text)
                .replaceAll(
                        escape -> Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), 16))));
    }
}
