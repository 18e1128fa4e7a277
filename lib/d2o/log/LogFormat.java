package d2o.log;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.core.Exchange;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.log.LogVariables.Variable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The compiled {@code format} of an access log. */
final class LogFormat {
    static final String DEFAULT = "%h %l %u %t \"%r\" %s %b \"%{Referer}i\" \"%{User-agent}i\"";

    private static final Pattern SPECIFIER =
            Pattern.compile("(?s)%(?<which>[<>]?)(?:\\{(?<name>[^}]*)})?(?<letter>.?)");

    private final LogEscaping escaping;
    private final LinePart wholeLine;

    /** @throws IllegalArgumentException naming a specifier that does not exist */
    LogFormat(String format, LogEscaping escaping) {
        this.escaping = escaping;
        String octets = Octets.of(format);
        List<LinePart> parts = new ArrayList<>();
        int at = 0;
        for (Matcher specifier = SPECIFIER.matcher(octets); specifier.find(); ) {
            LinePart certain = certainValue(specifier);
            // In JSON, the quotes around a value do not go around the null that stands for an absent one.
            boolean quoted = certain == null
                    && escaping == LogEscaping.JSON
                    && fillsString(octets, specifier.start(), specifier.end());
            int quote = quoted ? 1 : 0;
            parts.add(fixed(octets.substring(at, specifier.start() - quote)));
            parts.add(certain == null ? optionalValue(variable(specifier), quoted) : certain);
            at = specifier.end() + quote;
        }
        parts.add(fixed(octets.substring(at) + "\n"));
        this.wholeLine = LinePart.sequence(parts);
    }

    void addLine(Exchange exchange, LineBuffer lines) {
        // Read once, so that all the time fields of a line agree.
        wholeLine.addTo(lines, exchange, exchange.began());
    }

    private static LinePart fixed(String octets) {
        byte[] bytes = octets.getBytes(ISO_8859_1);
        return (line, _, _) -> line.add(bytes);
    }

    /** For a specifier that has a value for every exchange; null for any other. */
    private @Nullable LinePart certainValue(Matcher specifier) {
        String name = specifier.group("name");
        String letter = specifier.group("letter");
        if (specifier.group().equals("%%")) return fixed("%");
        if (letter.equals("t")) {
            Function<Instant, String> form = TimeField.of(name == null ? "" : name);
            return (line, _, began) -> line.add(form.apply(began));
        }
        if (name != null) return null;
        boolean first = asksForFirst(specifier);
        return switch (letter) {
            case "r" -> (line, exchange, _) -> addRequestLine(exchange.originalRequest(), line);
            case "s" -> (line, exchange, _) -> line.addDecimal(FormatSpecifiers.status(exchange, first));
            case "b" ->
                (line, exchange, _) -> line.addDecimal(exchange.outcome().bytesSent());
            default -> null;
        };
    }

    private void addRequestLine(Request request, LineBuffer line) {
        escaping.append(request.method(), line);
        escaping.append(request.target().raw(), line.add(' '));
        line.add(' ').add(request.version().text());
    }

    private LinePart optionalValue(Variable variable, boolean quoted) {
        return (line, exchange, _) -> {
            String text = variable.of(exchange);
            if (text == null) {
                line.add(escaping.absent());
                return;
            }
            if (quoted) line.add('"');
            escaping.append(text, line);
            if (quoted) line.add('"');
        };
    }

    private static Variable variable(Matcher specifier) {
        String name = specifier.group("name");
        String letter = specifier.group("letter");
        Variable variable = name == null
                ? FormatSpecifiers.plain(letter)
                : FormatSpecifiers.named(name, letter, asksForFirst(specifier));
        if (variable != null) return variable;
        if (name == null && letter.equals("{")) throw new IllegalArgumentException("a \"%{\" has no closing \"}\"");
        throw new IllegalArgumentException("unknown specifier \"" + Octets.toText(specifier.group()) + "\"");
    }

    /** Whether it asks for the response from before any internal redirect. */
    private static boolean asksForFirst(Matcher specifier) {
        return specifier.group("which").equals("<");
    }

    /** Whether a JSON string opens just before {@code start} and closes at {@code end}. */
    private static boolean fillsString(String format, int start, int end) {
        int opening = -1;
        for (int i = 0; i < start; i++) {
            if (format.charAt(i) == '\\') i++;
            else if (format.charAt(i) == '"') opening = opening < 0 ? i : -1;
        }
        return opening >= 0 && opening == start - 1 && format.startsWith("\"", end);
    }
}
