package d2o.config;

import d2o.http.Octets;
import d2o.http.Url;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * A YAML value that remembers where it was written. Scalars stay text until a directive reads them, and each way of
 * reading throws a {@link ConfigError} that says what it expected.
 */
public sealed interface Node {
    /** @param firstLine the line on which the text starts: for a block scalar, the one after its {@code |} */
    record Scalar(Position position, String value, int firstLine) implements Node {}

    record Sequence(Position position, List<Node> values) implements Node {}

    /** Keys may repeat, and their order counts. */
    record Mapping(Position position, List<Entry> values) implements Node {}

    /** @param overridden whether {@code <<} merged it in although the mapping has this key already */
    record Entry(Node key, Node value, boolean overridden) {
        public Entry(Node key, Node value) {
            this(key, value, false);
        }
    }

    Position position();

    default ConfigError error(String reason) {
        return new ConfigError(position(), reason);
    }

    default boolean isScalar() {
        return this instanceof Scalar;
    }

    default boolean isSequence() {
        return this instanceof Sequence;
    }

    default boolean isMapping() {
        return this instanceof Mapping;
    }

    default Scalar scalar() {
        if (this instanceof Scalar scalar) return scalar;
        throw expected("a single value");
    }

    default String text() {
        return scalar().value();
    }

    default List<Node> items() {
        if (this instanceof Sequence sequence) return sequence.values();
        throw expected("a list");
    }

    /** The items of a list; any other value stands for a list of itself. */
    default List<Node> oneOrMany() {
        return isSequence() ? items() : List.of(this);
    }

    default List<Entry> entries() {
        if (this instanceof Mapping mapping) return mapping.values();
        throw expected("a mapping");
    }

    /** A mapping that may have only these keys. */
    default Attributes attributes(String... known) {
        return new Attributes(this, List.of(known));
    }

    /** Whether this is the given keyword, in any case. */
    default boolean is(String keyword) {
        return isScalar() && text().equalsIgnoreCase(keyword);
    }

    default boolean isFlag() {
        return is("on") || is("yes") || is("true") || is("off") || is("no") || is("false");
    }

    default boolean flag() {
        if (!isFlag()) keyword("ON", "OFF");
        return is("on") || is("yes") || is("true");
    }

    /** The one of {@code choices} that this is, in any case. */
    default String keyword(String... choices) {
        for (String choice : choices) {
            if (is(choice)) return choice;
        }
        ConfigError error = expected("one of " + String.join(", ", choices));
        throw isScalar() ? error.withHint(SpellingSuggestions.suggest(text(), List.of(choices))) : error;
    }

    /** The constant that this names, spelt in any case and with hyphens for underscores. */
    default <E extends Enum<E>> E choice(Class<E> type) {
        String[] names = Arrays.stream(type.getEnumConstants())
                .map(constant -> constant.name().toLowerCase(Locale.ROOT).replace('_', '-'))
                .toArray(String[]::new);
        return Enum.valueOf(type, keyword(names).toUpperCase(Locale.ROOT).replace('-', '_'));
    }

    default long longBetween(long min, long max) {
        boolean open = max == Long.MAX_VALUE || max == Integer.MAX_VALUE;
        String wanted = open ? "a whole number of at least " + min : "a whole number between " + min + " and " + max;
        if (!isScalar()) throw expected(wanted);
        try {
            long value = Long.parseLong(text().strip());
            if (value >= min && value <= max) return value;
        } catch (NumberFormatException _) {
            throw expected(wanted);
        }
        throw open && !text().startsWith("-") && text().length() > 9 ? expected("at most " + max) : expected(wanted);
    }

    default int intBetween(int min, int max) {
        return (int) longBetween(min, max);
    }

    default int intAtLeast(int min) {
        return intBetween(min, Integer.MAX_VALUE);
    }

    default long bytes() {
        return longBetween(0, Long.MAX_VALUE);
    }

    /** A number of seconds, which may have a fraction. */
    default Duration seconds() {
        if (!isScalar() || !text().matches("\\d{1,9}(\\.\\d{1,9})?")) throw expected("a number of seconds");
        return Duration.parse("PT" + text() + "S");
    }

    default Duration milliseconds() {
        return Duration.ofMillis(intAtLeast(0));
    }

    /** A timeout in milliseconds. Zero asks for none, and gets ten years, as does anything longer. */
    default Duration timeLimit() {
        long longest = Duration.ofDays(3650).toMillis();
        long millis = longBetween(0, Long.MAX_VALUE);
        return Duration.ofMillis(millis == 0 ? longest : Math.min(millis, longest));
    }

    /** Relative paths start at the working directory, as in H2O. */
    default Path path() {
        if (text().isEmpty()) throw expected("a path");
        try {
            return Path.of(text());
        } catch (InvalidPathException e) {
            throw error("not a valid path: " + e.getReason());
        }
    }

    default Url url() {
        try {
            Url url = Url.parse(text());
            return new Url(url.scheme(), url.authority(), Octets.of(url.target()));
        } catch (IllegalArgumentException e) {
            throw error(String.valueOf(e.getMessage()));
        }
    }

    /** A path or URL that an internal redirect can follow, as octets. */
    default String reference() {
        String reference = Octets.of(text());
        if (reference.isEmpty()) throw expected("a path or a URL");
        try {
            Url.parse("http://localhost/").resolve(reference);
            return reference;
        } catch (IllegalArgumentException _) {
            throw expected("a path or an http or https URL, with spaces escaped");
        }
    }

    /** An error of the form "expected X, got Y". */
    default ConfigError expected(String wanted) {
        String got =
                switch (this) {
                    case Scalar scalar ->
                        scalar.value().isEmpty()
                                ? "nothing"
                                : '"' + scalar.value().lines().findFirst().orElse("") + '"';
                    case Sequence _ -> "a list";
                    case Mapping _ -> "a mapping";
                };
        return error("expected " + wanted + ", got " + got);
    }
}
