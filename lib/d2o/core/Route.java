package d2o.core;

import d2o.core.settings.Settings;
import d2o.http.Target;
import java.util.Collections;
import java.util.List;

/**
 * One key under {@code paths}, with all that applies to its requests.
 *
 * @param directives the name of the directive behind each handler; empty where there is none
 */
public record Route(
        String key, Settings settings, List<Handler> handlers, List<Filter> filters, List<String> directives) {
    public Route(String key, Settings settings, List<Handler> handlers, List<Filter> filters) {
        this(key, settings, handlers, filters, Collections.nCopies(handlers.size(), ""));
    }

    /** Key {@code /a} matches {@code /a} and what is below it; key {@code /a/} only what is below. */
    public boolean matches(String path) {
        int end = mountEnd(path);
        if (end < 0) return false;
        return end == path.length() ? mountLength() == key.length() : path.charAt(end) == '/';
    }

    /**
     * Where the key, without its final slash, ends in a normalised path; -1 if that starts otherwise. Several slashes
     * count as one, as they do for a file system, or {@code //a} would reach a file by way of a shorter key.
     */
    public int mountEnd(String path) {
        int at = 0;
        for (int i = 0, length = mountLength(); i < length; i++) {
            char expected = key.charAt(i);
            if (at == path.length() || path.charAt(at++) != expected) return -1;
            while (expected == '/' && at < path.length() && path.charAt(at) == '/') at++;
        }
        return at;
    }

    /** The normalised path after the key: empty, or starting with a slash. */
    public String pathBelowMount(Target target) {
        return target.path().substring(mountEnd(target.path()));
    }

    /** The same part of the path as the client spelt it. */
    public String rawPathBelowMount(Target target) {
        return target.rawPathAfter(mountEnd(target.path()));
    }

    /** The key without its final slash. */
    public String mount() {
        return key.substring(0, mountLength());
    }

    /** The length of the key without its final slash. */
    public int mountLength() {
        int last = key.length() - 1;
        return last >= 0 && key.charAt(last) == '/' ? last : key.length();
    }
}
