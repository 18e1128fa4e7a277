package d2o.core;

import d2o.http.CacheControl;
import d2o.http.Headers;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;

/** The headers that handlers have asked for while declining, and how they join the eventual response. */
final class CarriedHeaders {
    /** Each line of these counts by itself, so lines from both sides are kept. */
    private static final Set<String> ACCUMULATING = Set.of(
            "set-cookie",
            "link",
            "vary",
            "via",
            "server-timing",
            "www-authenticate",
            "content-security-policy",
            "content-security-policy-report-only");

    /** Only the handler that makes the content can know these. */
    private static final Set<String> OF_THE_CONTENT =
            Set.of("content-type", "content-encoding", "content-range", "etag", "last-modified", "location");

    /** These would have a cache keep an error, or a browser save it, in place of the content. */
    private static final Set<String> NOT_FOR_ERRORS =
            Set.of("cache-control", "cdn-cache-control", "surrogate-control", "expires", "content-disposition");

    private final Headers carried = new Headers();

    void add(Headers headers) {
        merge(headers, carried, _ -> true);
    }

    /** Harmless on a response that has them already. */
    void applyTo(Headers response) {
        CacheControl control = CacheControl.of(response);
        boolean unshareable = control.has("private") || control.has("no-store");
        merge(carried, response, name -> {
            if (OF_THE_CONTENT.contains(name)) return !response.contains(name);
            return !(unshareable && name.equals("cache-control"));
        });
    }

    /** Forgets what does not suit a built-in error. */
    void prepareForError() {
        carried.removeIf(name -> OF_THE_CONTENT.contains(lowerCase(name)) || NOT_FOR_ERRORS.contains(lowerCase(name)));
    }

    private static void merge(Headers source, Headers target, Predicate<String> wanted) {
        Headers chosen = source.copy().removeIf(name -> !wanted.test(lowerCase(name)));
        target.removeIf(name -> chosen.contains(name) && !ACCUMULATING.contains(lowerCase(name)));
        chosen.forEach((name, value) -> {
            if (!target.getAll(name).contains(value.toString())) target.add(name, value);
        });
    }

    private static String lowerCase(CharSequence name) {
        return name.toString().toLowerCase(Locale.ROOT);
    }
}
