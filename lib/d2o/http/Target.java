package d2o.http;

import java.util.HexFormat;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A request's path and query, both as sent and normalised. Each char is one byte. */
public final class Target {
    private static final String UNESCAPED = "-._~!$&'()*+,;=:@/";
    private static final Pattern SLASHES = Pattern.compile("//+");
    private static final HexFormat HEX = HexFormat.of().withUpperCase();

    private final String raw;
    private final String rawPath;
    private final String path;

    /** For each char of {@link #path}, where it ends in {@link #rawPath}; null if the two are the same. */
    private final int @Nullable [] rawEnds;

    private Target(String raw, String rawPath, String path, int @Nullable [] rawEnds) {
        this.raw = raw;
        this.rawPath = rawPath;
        this.path = path;
        this.rawEnds = rawEnds;
    }

    /** Reads a path with an optional query. One that lacks the leading slash, such as {@code *}, matches below it. */
    public static Target of(String raw) {
        int question = raw.indexOf('?');
        String rawPath = question < 0 ? raw : raw.substring(0, question);
        boolean normal = rawPath.startsWith("/") && rawPath.indexOf('%') < 0 && !rawPath.contains("/.");
        return normal ? new Target(raw, rawPath, rawPath, null) : normalise(raw, rawPath);
    }

    /** Escapes a decoded path so that it can stand in a URL. */
    public static String escape(String path) {
        StringBuilder escaped = new StringBuilder(path.length());
        for (int i = 0; i < path.length(); i++) {
            char c = path.charAt(i);
            if ((c < 0x80 && Character.isLetterOrDigit(c)) || UNESCAPED.indexOf(c) >= 0) escaped.append(c);
            else escaped.append('%').append(HEX.toHexDigits((byte) c));
        }
        return escaped.toString();
    }

    /** Makes one slash of each run of them. */
    public static String mergeSlashes(String path) {
        return path.contains("//") ? SLASHES.matcher(path).replaceAll("/") : path;
    }

    /** Puts {@code rest} after {@code base}, with one slash at the joint. */
    public static String join(String base, String rest) {
        if (rest.isEmpty()) return base;
        boolean baseHasSlash = base.endsWith("/");
        if (rest.startsWith("/")) return baseHasSlash ? base + rest.substring(1) : base + rest;
        return baseHasSlash ? base + rest : base + "/" + rest;
    }

    /** Path and query as sent. */
    public String raw() {
        return raw;
    }

    public String rawPath() {
        return rawPath;
    }

    /** The path with escapes decoded and dot segments resolved. It starts with a slash. */
    public String path() {
        return path;
    }

    /** The query as sent, without its question mark; empty if there is none. */
    public String query() {
        return raw.length() == rawPath.length() ? "" : raw.substring(rawPath.length() + 1);
    }

    /** The query as sent, with its question mark; empty if there is none. */
    public String querySuffix() {
        return raw.substring(rawPath.length());
    }

    /**
     * What remains of the raw path after the first {@code length} chars of the normalised one. It is safe to put after
     * another base: a remainder that would climb out of it, such as {@code /../a}, comes normalised instead.
     */
    public String rawPathAfter(int length) {
        if (rawEnds == null) return rawPath.substring(length);
        String rest = rawPath.substring(length == 0 ? 0 : rawEnds[length - 1]);
        boolean hasDots = rest.contains(".") || rest.contains("%2e") || rest.contains("%2E");
        if (!hasDots || of("/base" + rest).path.equals("/base" + path.substring(length))) return rest;
        return escape(path.substring(length));
    }

    private static Target normalise(String raw, String rawPath) {
        StringBuilder path = new StringBuilder(rawPath.length() + 1).append('/');
        int[] rawEnds = new int[rawPath.length() + 1];
        int at = rawPath.startsWith("/") ? 1 : 0;
        rawEnds[0] = at;
        while (at < rawPath.length()) {
            boolean escaped = isEscape(rawPath, at);
            char c = escaped ? (char) HexFormat.fromHexDigits(rawPath, at + 1, at + 3) : rawPath.charAt(at);
            at += escaped ? 3 : 1;
            if (c == '/' && dropDotSegment(path)) continue;
            rawEnds[path.length()] = at;
            path.append(c);
        }
        dropDotSegment(path);
        return new Target(raw, rawPath, path.toString(), rawEnds);
    }

    private static boolean isEscape(String text, int at) {
        return text.charAt(at) == '%'
                && at + 2 < text.length()
                && HexFormat.isHexDigit(text.charAt(at + 1))
                && HexFormat.isHexDigit(text.charAt(at + 2));
    }

    /** Resolves a final {@code .} or {@code ..}, never above the root, and says whether there was one. */
    private static boolean dropDotSegment(StringBuilder path) {
        int slash = path.lastIndexOf("/");
        String segment = path.substring(slash + 1);
        if (segment.equals("..")) slash = Math.max(0, path.lastIndexOf("/", slash - 1));
        else if (!segment.equals(".")) return false;
        path.setLength(slash + 1);
        return true;
    }

    @Override
    public String toString() {
        return raw;
    }
}
