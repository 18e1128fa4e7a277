package d2o.handler.esi.template;

import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * {@code $(NAME)}, {@code $(NAME{key})} or {@code $(NAME|default)}. A key and a default may be in single quotes.
 *
 * @param fallback the author's text for when the value is empty
 */
record Variable(String name, @Nullable String key, String fallback) {
    /** No part runs past the start of the next reference, unless it is quoted, which keeps a search linear. */
    static final Pattern SYNTAX = Pattern.compile("\\$\\((?<name>[A-Z_]++)"
            + "(?:\\{(?:'(?<quotedKey>[^']*+)'|(?<key>[^}(]*+))})?"
            + "(?:\\|(?:'(?<quotedDefault>[^']*+)'|(?<default>[^'()]*+)))?\\)");

    static Variable of(MatchResult match) {
        String fallback = either(match, "quotedDefault", "default");
        return new Variable(match.group("name"), either(match, "quotedKey", "key"), fallback == null ? "" : fallback);
    }

    private static @Nullable String either(MatchResult match, String first, String second) {
        String text = match.group(first);
        return text == null ? match.group(second) : text;
    }
}
