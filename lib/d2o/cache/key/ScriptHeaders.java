package d2o.cache.key;

import d2o.http.FieldNames;
import d2o.http.Headers;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.stream.Stream;

/**
 * Finds the request fields that scripts have chosen on one path, which belong in the key. It remembers their names,
 * because a script may set a field for some requests and let the client's own value pass for others.
 */
public final class ScriptHeaders {
    private static final int MAX_NAMES = 32;

    private volatile List<String> names = List.of();

    /** The cache answers these itself, or else {@code vary} covers them. */
    static boolean isNeverInKey(CharSequence name) {
        return Headers.isHopByHop(name)
                || Headers.same(name, "accept-encoding")
                || Headers.same(name, "cache-control")
                || Headers.same(name, "range")
                || Headers.same(name, "if-range")
                || Headers.same(name, "if-none-match")
                || Headers.same(name, "if-modified-since");
    }

    /** The fields of {@code current} that the client did not send so, or that a script is known to set. */
    @SuppressWarnings("ReferenceEquality") // A script's edit makes a copy.
    Headers chosen(Headers current, Headers fromClient) {
        Headers chosen = new Headers();
        if (current == fromClient && names.isEmpty()) return chosen;
        for (int i = 0; i < current.size(); i++) {
            CharSequence name = current.name(i);
            // ESI sets the second on each of its requests, and every key has it already.
            if (isNeverInKey(name) || Headers.same(name, "surrogate-capability")) continue;
            if (!isKnown(name)) {
                if (current == fromClient || isAsSent(name, current, fromClient)) continue;
                remember(name);
            }
            chosen.add(name, current.value(i));
        }
        return chosen;
    }

    private boolean isKnown(CharSequence name) {
        for (String known : names) {
            if (Headers.same(known, name)) return true;
        }
        return false;
    }

    /** A Rack env joins the lines of a field, which changes nothing. */
    private static boolean isAsSent(CharSequence name, Headers current, Headers fromClient) {
        CharSequence sole = current.sole(name);
        if (sole != null && AsciiString.contentEquals(sole, fromClient.sole(name))) return true;
        List<String> now = current.getAll(name);
        List<String> sent = fromClient.getAll(name);
        if (now.equals(sent)) return true;
        String separator = FieldNames.separator(name);
        return !sent.isEmpty() && String.join(separator, now).equals(String.join(separator, sent));
    }

    private synchronized void remember(CharSequence name) {
        if (names.size() == MAX_NAMES || isKnown(name)) return;
        names = Stream.concat(names.stream(), Stream.of(name.toString())).toList();
    }
}
