package d2o.http;

import io.netty.util.AsciiString;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.regex.Pattern;

/**
 * An absolute http or https URL. {@code java.net.URI} cannot stand in: it refuses {@code http://[unix:/path]/} and
 * many targets that clients really send.
 *
 * @param target the path, which starts with a slash, and the query; free of spaces and control characters
 */
public record Url(String scheme, Authority authority, String target) {
    private static final Pattern SCHEME = Pattern.compile("[a-zA-Z][a-zA-Z0-9+.-]*:");

    /** @throws IllegalArgumentException naming what is wrong with {@code text} */
    public static Url parse(String text) {
        String scheme = startsWith(text, "http://") ? "http" : startsWith(text, "https://") ? "https" : null;
        if (scheme == null) throw invalid(text, "it must start with http:// or https://");
        int start = scheme.length() + "://".length();
        // The path of a Unix socket has slashes, within its brackets.
        int end = text.startsWith("[", start) ? Math.max(start, text.indexOf(']', start)) : start;
        while (end < text.length() && "/?#".indexOf(text.charAt(end)) < 0) end++;
        Authority authority = Authority.parse(text.substring(start, end));
        if (authority == null) throw invalid(text, "its host or port is malformed");
        int fragment = text.indexOf('#', end);
        String target = text.substring(end, fragment < 0 ? text.length() : fragment);
        for (int i = 0; i < target.length(); i++) {
            char c = target.charAt(i);
            if (c <= ' ' || c == 0x7f) throw invalid(text, "spaces and control characters must be escaped");
        }
        return new Url(scheme, authority, target.startsWith("/") ? target : "/" + target);
    }

    /**
     * Resolves a reference against this URL (RFC 3986, 5.2).
     *
     * @throws IllegalArgumentException if the result is not an http or https URL
     */
    public Url resolve(String reference) {
        if (SCHEME.matcher(reference).lookingAt()) return parse(reference);
        if (reference.startsWith("//")) return parse(scheme + ":" + reference);
        if (reference.isEmpty() || reference.startsWith("#")) return this;
        String path = Target.of(target).rawPath();
        String base = reference.startsWith("/")
                ? ""
                : reference.startsWith("?") ? path : path.substring(0, path.lastIndexOf('/') + 1);
        Target joined = Target.of(parse(origin() + base + reference).target);
        return new Url(scheme, authority, withoutDotSegments(joined.rawPath()) + joined.querySuffix());
    }

    public int port() {
        return authority.portFor(scheme);
    }

    public boolean isSecure() {
        return scheme.equals("https");
    }

    public boolean hasSameOrigin(Url other) {
        return scheme.equals(other.scheme) && authority.host().equals(other.authority.host()) && port() == other.port();
    }

    /** Scheme and authority, with no final slash. */
    public String origin() {
        return scheme + "://" + authority;
    }

    private static boolean startsWith(String text, String prefix) {
        return AsciiString.regionMatchesAscii(text, true, 0, prefix, 0, prefix.length());
    }

    private static String withoutDotSegments(String path) {
        if (!path.contains("/.")) return path;
        Deque<String> kept = new ArrayDeque<>();
        String[] segments = path.substring(1).split("/", -1);
        for (int i = 0; i < segments.length; i++) {
            if (segments[i].equals("..")) kept.pollLast();
            if (!segments[i].equals(".") && !segments[i].equals("..")) kept.add(segments[i]);
            else if (i == segments.length - 1) kept.add("");
        }
        return "/" + String.join("/", kept);
    }

    private static IllegalArgumentException invalid(String text, String reason) {
        return new IllegalArgumentException("invalid URL \"" + text + "\": " + reason);
    }

    @Override
    public String toString() {
        return origin() + target;
    }
}
