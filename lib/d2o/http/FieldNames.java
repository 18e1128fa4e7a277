package d2o.http;

import io.netty.util.AsciiString;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;

/**
 * What the name of a field means to other programs. CGI, Rack, WSGI and PHP turn {@code x-user}, {@code x_user} and sometimes
 * {@code x.user} into the same variable, so a client could pass off such an alias as a field that a proxy vouches for.
 */
public final class FieldNames {
    private static final String CGI_PREFIX = "HTTP_";
    private static final boolean[] PLAIN = new boolean[256];

    static {
        for (char c = 0; c < PLAIN.length; c++) PLAIN[c] = c == '-' || isAlphanumeric(c);
    }

    private FieldNames() {}

    /** Whether it has only letters, digits and hyphens. */
    public static boolean isPlain(CharSequence name) {
        for (int i = 0, length = name.length(); i < length; i++) {
            char c = name.charAt(i);
            if (c >= PLAIN.length || !PLAIN[c]) return false;
        }
        return true;
    }

    /** The variable under which CGI and Rack give a field to an application (RFC 3875, 4.1.18). */
    public static String cgiVariable(String name) {
        String upper = name.toUpperCase(Locale.ROOT).replace('-', '_');
        return upper.equals("CONTENT_TYPE") ? upper : CGI_PREFIX + upper;
    }

    /** Whether {@code variable} is the {@link #cgiVariable} of this name. */
    public static boolean isCgiVariableOf(CharSequence variable, CharSequence name) {
        int prefix = variable.length() - name.length();
        if (prefix != 0 && prefix != CGI_PREFIX.length()) return false;
        for (int i = name.length() - 1; i >= 0; i--) {
            char c = name.charAt(i);
            int upper = c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c;
            if (variable.charAt(prefix + i) != (c == '-' ? '_' : upper)) return false;
        }
        return alike(name, "content-type")
                ? prefix == 0
                : prefix > 0 && AsciiString.regionMatches(variable, false, 0, CGI_PREFIX, 0, prefix);
    }

    /** What stands between the values of a field whose lines are joined (RFC 9110, 5.3; RFC 9113, 8.2.3). */
    public static String separator(CharSequence name) {
        return Headers.same(name, "cookie") ? "; " : ", ";
    }

    /** Whether a field may stand among trailers: it must have no say in framing or routing (RFC 9110, 6.5.1). */
    public static boolean isAllowedTrailer(CharSequence name) {
        return !Headers.isHopByHop(name) && !Headers.same(name, "content-length") && !Headers.same(name, "host");
    }

    /** Whether two names are the same but for case and punctuation. */
    public static boolean alike(CharSequence name, CharSequence other) {
        return name.length() == other.length() && startsAlike(name, other);
    }

    public static boolean startsAlike(CharSequence name, CharSequence prefix) {
        if (name.length() < prefix.length()) return false;
        for (int i = 0; i < prefix.length(); i++) {
            if (fold(name.charAt(i)) != fold(prefix.charAt(i))) return false;
        }
        return true;
    }

    /** Removes each field that is not plain if the same name is also there in plain, or is one that frames a message. */
    public static Headers removeAliases(Headers headers) {
        if (headers.areAllPlain()) return headers;
        Set<String> taken = new HashSet<>(Set.of("content-length", "transfer-encoding"));
        headers.forEach((name, _) -> {
            if (isPlain(name)) taken.add(fold(name));
        });
        return headers.removeIf(name -> !isPlain(name) && taken.contains(fold(name)));
    }

    private static String fold(CharSequence name) {
        StringBuilder folded = new StringBuilder(name.length());
        for (int i = 0; i < name.length(); i++) folded.append(fold(name.charAt(i)));
        return folded.toString();
    }

    private static char fold(char c) {
        return isAlphanumeric(c) ? AsciiString.toLowerCase(c) : '-';
    }

    private static boolean isAlphanumeric(char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    }
}
