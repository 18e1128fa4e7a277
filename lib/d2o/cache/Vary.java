package d2o.cache;

import d2o.http.FieldNames;
import d2o.http.Headers;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;

/**
 * The request fields by which a response was chosen (RFC 9111, 4.1).
 *
 * @param names sorted, in lower case
 */
record Vary(List<String> names) implements CacheValue {
    private static final int BYTES_PER_NAME = 64;

    static Vary of(Headers response) {
        Set<String> names = new TreeSet<>();
        for (String name : response.tokens("vary")) names.add(name.toLowerCase(Locale.ROOT));
        // Origins forget to say so, and then a client that cannot decode it would get it.
        if (response.contains("content-encoding")) names.add("accept-encoding");
        return new Vary(List.copyOf(names));
    }

    /** The proxy adds the client's address after the cache, so a response that varies by it matches nobody else. */
    boolean canMatch() {
        return !names.contains("*") && !names.contains("x-forwarded-for");
    }

    /** Text that is the same for two requests only if the same response suits both. */
    String select(Headers request) {
        if (names.isEmpty()) return "";
        StringBuilder selection = new StringBuilder();
        for (String name : names) {
            selection.append("\nvary ").append(name);
            String separator = ":";
            for (int i = 0; i < request.size(); i++) {
                // An origin may take x_lang for x-lang, or it may not.
                if (!FieldNames.alike(request.name(i), name)) continue;
                if (!Headers.same(request.name(i), name)) selection.append('\r');
                selection.append(separator).append(normalised(name, request.value(i)));
                separator = FieldNames.separator(name);
            }
        }
        return selection.toString();
    }

    @Override
    public long weight() {
        return names.stream().mapToLong(name -> BYTES_PER_NAME + name.length()).sum();
    }

    /** Only in fields whose grammar is known do case and padding make no difference. */
    private static CharSequence normalised(String name, CharSequence value) {
        if (!name.equals("accept-encoding") && !name.equals("accept-language")) return value;
        StringBuilder normal = new StringBuilder(value.length());
        boolean padded = false;
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            if (c != ' ') {
                // A space inside a word is no padding.
                if (padded && !isSeparator(c) && !isSeparator(normal.charAt(normal.length() - 1))) normal.append(' ');
                normal.append(AsciiString.toLowerCase(c));
            }
            padded = c == ' ' && !normal.isEmpty();
        }
        return normal;
    }

    private static boolean isSeparator(char c) {
        return c == ',' || c == ';';
    }
}
