package d2o.handler.esi.template;

import java.util.List;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The test of an {@code <esi:when>}. Variables are operands, and their values are never read as syntax. */
public sealed interface Expression {
    Pattern NUMBER = Pattern.compile("-?\\d++(?:\\.\\d++)?");

    boolean isTrue(Variables values);

    record Any(List<Expression> terms) implements Expression {
        @Override
        public boolean isTrue(Variables values) {
            return terms.stream().anyMatch(term -> term.isTrue(values));
        }
    }

    record All(List<Expression> terms) implements Expression {
        @Override
        public boolean isTrue(Variables values) {
            return terms.stream().allMatch(term -> term.isTrue(values));
        }
    }

    record Not(Expression term) implements Expression {
        @Override
        public boolean isTrue(Variables values) {
            return !term.isTrue(values);
        }
    }

    enum ValueType {
        STRING,
        NUMBER,
        BOOLEAN
    }

    sealed interface Operand extends Expression {
        /** Null for a variable that is undefined. */
        @Nullable
        String valueIn(Variables values);

        ValueType type();

        @Override
        default boolean isTrue(Variables values) {
            String value = valueIn(values);
            return type() == ValueType.BOOLEAN ? "true".equals(value) : value != null && !value.isEmpty();
        }
    }

    record Literal(ValueType type, String value) implements Operand {
        @Override
        public String valueIn(Variables values) {
            return value;
        }
    }

    record Lookup(Variable variable) implements Operand {
        @Override
        public @Nullable String valueIn(Variables values) {
            String value = values.valueOf(variable);
            if (!value.isEmpty()) return value;
            return variable.fallback().isEmpty() ? null : variable.fallback();
        }

        @Override
        public ValueType type() {
            return Variables.isBoolean(variable) ? ValueType.BOOLEAN : ValueType.STRING;
        }
    }

    /** @param holds is given the sign of the comparison */
    record Comparison(Operand left, IntPredicate holds, boolean isEquality, Operand right) implements Expression {
        @Override
        public boolean isTrue(Variables values) {
            String first = left.valueIn(values);
            String second = right.valueIn(values);
            // ESI 1.0: a comparison with an undefined variable is false. Authors test for '', so that is let through.
            if (first == null || second == null) return ("".equals(first) || "".equals(second)) && holds.test(0);
            // The ids 007 and 7 differ, unless the author asks for a number by writing one.
            boolean wantsNumbers = !isEquality || left.type() == ValueType.NUMBER || right.type() == ValueType.NUMBER;
            boolean numeric = wantsNumbers
                    && NUMBER.matcher(first).matches()
                    && NUMBER.matcher(second).matches();
            return holds.test(numeric ? Decimal.of(first).compareTo(Decimal.of(second)) : first.compareTo(second));
        }
    }

    /**
     * A number without its needless zeros. A double would round, and {@code BigDecimal} takes quadratic time to read
     * what a client sends.
     */
    record Decimal(int sign, String whole, String fraction) implements Comparable<Decimal> {
        static Decimal of(String number) {
            int start = number.startsWith("-") ? 1 : 0;
            int point = number.indexOf('.') < 0 ? number.length() : number.indexOf('.');
            int end = number.length();
            while (start < point && number.charAt(start) == '0') start++;
            while (end > point && number.charAt(end - 1) == '0') end--;
            String whole = number.substring(start, point);
            String fraction = end > point ? number.substring(point + 1, end) : "";
            int sign = whole.isEmpty() && fraction.isEmpty() ? 0 : number.startsWith("-") ? -1 : 1;
            return new Decimal(sign, whole, fraction);
        }

        @Override
        public int compareTo(Decimal other) {
            if (sign != other.sign) return Integer.compare(sign, other.sign);
            if (whole.length() != other.whole.length()) return sign * (whole.length() - other.whole.length());
            return sign * (whole + fraction).compareTo(other.whole + other.fraction);
        }
    }
}
