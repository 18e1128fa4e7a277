package d2o.handler.esi.template;

import d2o.http.Html;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;

/**
 * Text with variables in it.
 *
 * @param literals the text before each variable, and then that after the last
 */
public record Interpolation(List<String> literals, List<Variable> variables) {
    /** @param onVariable is run for each one, and may throw to bound their number */
    static Interpolation parse(String text, Runnable onVariable) {
        List<String> literals = new ArrayList<>();
        List<Variable> variables = new ArrayList<>();
        int at = 0;
        for (Matcher match = Variable.SYNTAX.matcher(text); match.find(); at = match.end()) {
            onVariable.run();
            literals.add(text.substring(at, match.start()));
            variables.add(Variable.of(match));
        }
        literals.add(text.substring(at));
        return new Interpolation(List.copyOf(literals), List.copyOf(variables));
    }

    /** With values that are safe between tags and in a quoted attribute. See {@link #expand} for the limit. */
    public String inHtml(Variables values, long limit) {
        return expand(variable -> Html.escape(values.valueOf(variable)).replace("`", "&#96;"), limit);
    }

    /** Stops once the result is longer than {@code limit}, since a short text can name a long value many times. */
    String expand(Function<Variable, String> escapedValue, long limit) {
        StringBuilder text = new StringBuilder(literals.getFirst());
        for (int i = 0; i < variables.size() && text.length() <= limit; i++) {
            String value = escapedValue.apply(variables.get(i));
            text.append(value.isEmpty() ? variables.get(i).fallback() : value).append(literals.get(i + 1));
        }
        return text.toString();
    }
}
