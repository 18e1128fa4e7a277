package d2o.http;

import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One link of a {@code link} header (RFC 8288).
 *
 * @param text the whole link, as it was written
 * @param attributes in lower case, each with its value
 */
public record WebLink(String text, String reference, List<String> attributes) {
    private static final Pattern LINK = Pattern.compile("<([^<>]*+)>((?:[^,\"]++|\"[^\"]*+\")*+)");
    private static final Pattern RELATIONS = Pattern.compile("rel\\s*+=\\s*+(\"?)([^\"]*+)\\1");

    /** Skips what is not a link. */
    public static List<WebLink> allIn(String line) {
        return LINK.matcher(line).results().map(WebLink::of).toList();
    }

    public boolean isPreload() {
        return attributes.stream()
                .map(RELATIONS::matcher)
                .anyMatch(rel -> rel.matches() && (" " + rel.group(2) + " ").contains(" preload "));
    }

    public boolean has(String flag) {
        return attributes.contains(flag);
    }

    private static WebLink of(MatchResult match) {
        List<String> attributes = Stream.of(match.group(2).split(";"))
                .map(attribute -> attribute.strip().toLowerCase(Locale.ROOT))
                .toList();
        return new WebLink(match.group().strip(), match.group(1), attributes);
    }
}
