package d2o.config;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Characters that look like a space or like nothing. They come along when a config is copied from a web page. */
public final class InvisibleCharacters {
    private static final Pattern LOOKALIKE = Pattern.compile("[\\p{Zs}\\p{Cf}&&[^ ]]");

    private InvisibleCharacters() {}

    /** Names the first on this line; null if it has none. */
    public static @Nullable String describe(Position position) {
        String line = position.lineText();
        Matcher found = LOOKALIKE.matcher(line);
        if (!found.find()) return null;
        int character = line.codePointAt(found.start());
        return "column %d holds U+%04X (%s), which YAML does not take for a space"
                .formatted(line.codePointCount(0, found.start()) + 1, character, Character.getName(character));
    }
}
