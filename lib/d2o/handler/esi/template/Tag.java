package d2o.handler.esi.template;

import d2o.http.Octets;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A tag of the {@code esi} prefix, read by XML's rules (XML 1.0, 3.1 and 3.3.3). Authors write {@code &} and {@code <}
 * bare in attributes, so those stand for themselves.
 *
 * @param name without the prefix
 */
record Tag(Kind kind, String name, Map<String, String> attributes) {
    enum Kind {
        START,
        END,
        EMPTY
    }

    private static final String NAME = "([\\w:.\\-\\x80-\\xff]++)";
    private static final Pattern OPENING = Pattern.compile("<(/?)esi:" + NAME);
    private static final Pattern ATTRIBUTE = Pattern.compile("\\s++" + NAME + "\\s*+=\\s*+(\"[^\"]*+\"|'[^']*+')");
    private static final Pattern CLOSING = Pattern.compile("\\s*+(/?)>");
    private static final Pattern WHITESPACE = Pattern.compile("\r\n|[\t\n\r]");
    private static final Pattern REFERENCE =
            Pattern.compile("&(amp|lt|gt|quot|apos|#0*\\d{1,7}|#x0*\\p{XDigit}{1,6});");

    /** Reads the tag at the start of a text. */
    static final class Reader {
        private final Matcher matcher;
        private int length;
        private boolean incomplete;

        Reader(CharSequence text) {
            this.matcher = OPENING.matcher(text);
        }

        /** Null if it is malformed or incomplete. */
        @Nullable
        Tag read() {
            if (!take(OPENING)) return null;
            boolean isEnd = !matcher.group(1).isEmpty();
            String name = matcher.group(2);
            Map<String, String> attributes = new HashMap<>();
            while (!isEnd && take(ATTRIBUTE)) {
                if (attributes.put(matcher.group(1), normalize(matcher.group(2))) != null) return null;
            }
            if (!take(CLOSING)) return null;
            Kind kind = isEnd ? Kind.END : matcher.group(1).isEmpty() ? Kind.START : Kind.EMPTY;
            return new Tag(kind, name, attributes);
        }

        /** Of the tag that was read. */
        int length() {
            return length;
        }

        /** Whether more text could have made it a tag. */
        boolean isIncomplete() {
            return incomplete;
        }

        @SuppressWarnings("JdkObsolete") // hitEnd is meant for just this: a scanner whose input arrives in parts.
        private boolean take(Pattern pattern) {
            boolean found = matcher.usePattern(pattern)
                    .region(length, matcher.regionEnd())
                    .lookingAt();
            incomplete |= matcher.hitEnd();
            if (found) length = matcher.end();
            return found;
        }
    }

    private static String normalize(String quoted) {
        String value =
                WHITESPACE.matcher(quoted.substring(1, quoted.length() - 1)).replaceAll(" ");
        return REFERENCE.matcher(value).replaceAll(reference -> Matcher.quoteReplacement(expand(reference)));
    }

    private static String expand(MatchResult reference) {
        String name = reference.group(1);
        return switch (name) {
            case "amp" -> "&";
            case "lt" -> "<";
            case "gt" -> ">";
            case "quot" -> "\"";
            case "apos" -> "'";
            default -> {
                boolean hex = name.startsWith("#x");
                int code = Integer.parseInt(name.substring(hex ? 2 : 1), hex ? 16 : 10);
                boolean isCharacter =
                        Character.isValidCodePoint(code) && Character.getType(code) != Character.SURROGATE;
                yield isCharacter ? Octets.of(Character.toString(code)) : reference.group();
            }
        };
    }
}
