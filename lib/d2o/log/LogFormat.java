package d2o.log;

import d2o.core.Exchange;
import d2o.http.Octets;
import d2o.log.LogVariables.Variable;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The compiled {@code format} of an access log. */
final class LogFormat {
    static final String DEFAULT = "%h %l %u %t \"%r\" %s %b \"%{Referer}i\" \"%{User-agent}i\"";

    private static final Pattern SPECIFIER =
            Pattern.compile("(?s)%(?<which>[<>]?)(?:\\{(?<name>[^}]*)})?(?<letter>.?)");

    private sealed interface Value {}

    private record Time(Function<Instant, String> form) implements Value {}

    private record Text(Variable variable) implements Value {}

    /** @param quoted whether quotes go around the value, though not around what stands for an absent one */
    private record Field(String before, Value value, boolean quoted) {}

    private final LogEscaping escaping;
    private final List<Field> fields = new ArrayList<>();
    private final String ending;

    /** @throws IllegalArgumentException naming a specifier that does not exist */
    LogFormat(String format, LogEscaping escaping) {
        this.escaping = escaping;
        String octets = Octets.of(format);
        int at = 0;
        for (Matcher specifier = SPECIFIER.matcher(octets); specifier.find(); ) {
            boolean quoted = escaping == LogEscaping.JSON && fillsString(octets, specifier.start(), specifier.end());
            int quote = quoted ? 1 : 0;
            fields.add(new Field(octets.substring(at, specifier.start() - quote), compile(specifier), quoted));
            at = specifier.end() + quote;
        }
        ending = octets.substring(at) + "\n";
    }

    byte[] line(Exchange exchange) {
        // Read once, so that all the time fields of a line agree.
        Instant began = exchange.began();
        LineBuffer line = new LineBuffer();
        for (int i = 0; i < fields.size(); i++) add(fields.get(i), exchange, began, line);
        return line.add(ending).toArray();
    }

    private void add(Field field, Exchange exchange, Instant began, LineBuffer line) {
        line.add(field.before());
        String text = field.value() instanceof Time time
                ? time.form().apply(began)
                : ((Text) field.value()).variable().of(exchange);
        if (text == null) {
            line.add(escaping.absent());
            return;
        }
        if (field.quoted()) line.add('"');
        if (field.value() instanceof Time) line.add(text);
        else escaping.append(text, line);
        if (field.quoted()) line.add('"');
    }

    private static Value compile(Matcher specifier) {
        String name = specifier.group("name");
        String letter = specifier.group("letter");
        if (specifier.group().equals("%%")) return new Text(_ -> "%");
        if (letter.equals("t")) return new Time(TimeField.of(name == null ? "" : name));
        boolean first = specifier.group("which").equals("<");
        Variable variable =
                name == null ? FormatSpecifiers.plain(letter, first) : FormatSpecifiers.named(name, letter, first);
        if (variable != null) return new Text(variable);
        if (name == null && letter.equals("{")) throw new IllegalArgumentException("a \"%{\" has no closing \"}\"");
        throw new IllegalArgumentException("unknown specifier \"" + Octets.toText(specifier.group()) + "\"");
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
