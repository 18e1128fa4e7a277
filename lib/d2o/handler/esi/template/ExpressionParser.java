package d2o.handler.esi.template;

import static d2o.handler.esi.template.EsiException.quote;

import d2o.handler.esi.template.Expression.Literal;
import d2o.handler.esi.template.Expression.Operand;
import d2o.handler.esi.template.Expression.ValueType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads an {@link Expression} by recursive descent. */
final class ExpressionParser {
    private static final int MAX_NESTING = 32;

    private static final Pattern OR = Pattern.compile("\\|\\|?");
    private static final Pattern AND = Pattern.compile("&&?");
    private static final Pattern NOT = Pattern.compile("!");
    private static final Pattern OPEN = Pattern.compile("\\(");
    private static final Pattern CLOSE = Pattern.compile("\\)");
    private static final Pattern OPERATOR = Pattern.compile("[=!<>]=|[<>]");
    private static final Pattern STRING = Pattern.compile("(?s)'''(.*?)'''|'([^']*+)'");
    private static final Pattern BOOLEAN = Pattern.compile("true|false");
    private static final Pattern END = Pattern.compile("\\z");

    private final String text;
    private final Matcher matcher;
    private int at;

    private ExpressionParser(String text) {
        this.text = text;
        this.matcher = END.matcher(text);
    }

    /** @throws EsiException naming the place of the mistake */
    static Expression parse(String text) {
        ExpressionParser parser = new ExpressionParser(text);
        return parser.followedBy(parser.any(0), END);
    }

    private Expression any(int depth) {
        List<Expression> terms = separated(() -> all(depth), OR);
        return terms.size() == 1 ? terms.getFirst() : new Expression.Any(terms);
    }

    private Expression all(int depth) {
        List<Expression> terms = separated(() -> negation(depth), AND);
        return terms.size() == 1 ? terms.getFirst() : new Expression.All(terms);
    }

    private Expression negation(int depth) {
        if (depth == MAX_NESTING) throw mistake();
        if (take(NOT)) return new Expression.Not(negation(depth + 1));
        return take(OPEN) ? followedBy(any(depth + 1), CLOSE) : comparison();
    }

    private Expression comparison() {
        Operand left = operand();
        if (!take(OPERATOR)) return left;
        String operator = matcher.group();
        IntPredicate holds =
                switch (operator) {
                    case "==" -> sign -> sign == 0;
                    case "!=" -> sign -> sign != 0;
                    case "<" -> sign -> sign < 0;
                    case "<=" -> sign -> sign <= 0;
                    case ">" -> sign -> sign > 0;
                    default -> sign -> sign >= 0;
                };
        return new Expression.Comparison(left, holds, operator.equals("==") || operator.equals("!="), operand());
    }

    private Operand operand() {
        if (take(Variable.SYNTAX)) return new Expression.Lookup(Variable.of(matcher));
        if (take(STRING)) return new Literal(ValueType.STRING, matcher.group(matcher.group(1) == null ? 2 : 1));
        if (take(BOOLEAN)) return new Literal(ValueType.BOOLEAN, matcher.group());
        if (take(Expression.NUMBER)) return new Literal(ValueType.NUMBER, matcher.group());
        throw mistake();
    }

    private List<Expression> separated(Supplier<Expression> term, Pattern separator) {
        List<Expression> terms = new ArrayList<>();
        do terms.add(term.get());
        while (take(separator));
        return terms;
    }

    private Expression followedBy(Expression expression, Pattern end) {
        if (!take(end)) throw mistake();
        return expression;
    }

    private boolean take(Pattern pattern) {
        while (at < text.length() && text.charAt(at) <= ' ') at++;
        boolean found = matcher.usePattern(pattern).region(at, text.length()).lookingAt();
        if (found) at = matcher.end();
        return found;
    }

    private EsiException mistake() {
        return new EsiException("cannot read the test " + quote(text) + " from " + quote(text.substring(at)) + " on");
    }
}
