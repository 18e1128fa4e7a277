package d2o.upstream;

import d2o.http.Authority;
import d2o.http.Url;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * URLs of the form {@code upstream://NAME/path}. {@link Url#parse} does not take them, so that no redirect from a
 * backend can lead to an upstream.
 */
public final class UpstreamUrls {
    private static final String SCHEME = "upstream";
    private static final String PREFIX = SCHEME + "://";
    private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9._-]*");

    private UpstreamUrls() {}

    public static boolean isUpstream(String text) {
        return text.regionMatches(true, 0, PREFIX, 0, PREFIX.length());
    }

    /** As {@link Url#parse}, but it also takes an upstream's URL. */
    public static Url parse(String text) {
        if (!isUpstream(text)) return Url.parse(text);
        int end = PREFIX.length();
        while (end < text.length() && "/?#".indexOf(text.charAt(end)) < 0) end++;
        String name = text.substring(PREFIX.length(), end).toLowerCase(Locale.ROOT);
        if (!isName(name)) throw invalid(text, "the name of an upstream, with no port, must follow " + PREFIX);
        try {
            return new Url(
                    SCHEME,
                    new Authority(name, -1),
                    Url.parse("http://" + name + text.substring(end)).target());
        } catch (IllegalArgumentException _) {
            throw invalid(text, "spaces and control characters must be escaped");
        }
    }

    /** Null for an http or https URL. */
    public static @Nullable String nameIn(Url url) {
        return url.scheme().equals(SCHEME) ? url.authority().host() : null;
    }

    static boolean isName(String text) {
        return NAME.matcher(text).matches();
    }

    private static IllegalArgumentException invalid(String text, String reason) {
        return new IllegalArgumentException("invalid URL \"" + text + "\": " + reason);
    }
}
