package d2o.config;

import d2o.config.Directive.Phase;
import d2o.core.settings.Setting;
import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Octets;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Edits to headers, which run in the order written, outer levels first. Immutable. */
public final class HeaderRules {
    public static final HeaderRules NONE = new HeaderRules(List.of(), List.of(), List.of());

    private enum When {
        FINAL,
        EARLY,
        ALL
    }

    private final List<Consumer<Headers>> finalEdits;
    private final List<Consumer<Headers>> earlyEdits;

    /** Those of the fields that the final edits write or remove. */
    private final List<String> names;

    private HeaderRules(List<Consumer<Headers>> finalEdits, List<Consumer<Headers>> earlyEdits, List<String> names) {
        this.names = names;
        this.finalEdits = finalEdits;
        this.earlyEdits = earlyEdits;
    }

    /**
     * The nine directives that add rules to {@code setting}.
     *
     * @param prefix such as {@code header}, without the dot
     * @param subject what they edit, for the manual: "the response"
     */
    public static List<Directive> directives(
            String prefix, String subject, Setting<HeaderRules> setting, Level level, Level... otherLevels) {
        return Arrays.stream(HeaderOperation.values())
                .map(operation -> Directive.named(prefix + "." + operation.directive())
                        .at(level, otherLevels)
                        .doc(operation.doc(subject) + " Rules add to those of outer levels. Default: none.")
                        .example(prefix + "." + operation.directive() + ": " + operation.example())
                        .does(
                                Phase.SETTINGS,
                                (node, scope) ->
                                        scope.set(setting, scope.get(setting).with(operation, node))))
                .toList();
    }

    public boolean isEmpty() {
        return finalEdits.isEmpty() && earlyEdits.isEmpty();
    }

    /** Edits the headers of a request. No other spelling of a name that is edited is left to stand in for it. */
    public void applyToRequest(Headers headers) {
        if (!names.isEmpty()) headers.removeIf(this::isAlias);
        apply(headers);
    }

    /** Edits the headers of a final response. */
    public void apply(Headers headers) {
        for (int i = 0; i < finalEdits.size(); i++) finalEdits.get(i).accept(headers);
    }

    /** Edits the headers of a 1xx response. */
    public void applyEarly(Headers headers) {
        earlyEdits.forEach(edit -> edit.accept(headers));
    }

    private boolean isAlias(CharSequence name) {
        boolean alike = false;
        for (String edited : names) {
            if (Headers.same(name, edited)) return false;
            alike |= FieldNames.alike(name, edited);
        }
        return alike;
    }

    private HeaderRules with(HeaderOperation operation, Node node) {
        When when = When.FINAL;
        Node entries = node;
        if (node.isMapping()) {
            Attributes keys = node.attributes("header", "when");
            entries = keys.require("header");
            when = keys.get("when").map(value -> value.choice(When.class)).orElse(When.FINAL);
        }
        List<HeaderOperation.Field> fields = entries.oneOrMany().stream()
                .map(entry -> operation.takesValue() ? field(entry) : new HeaderOperation.Field(name(entry), ""))
                .toList();
        Consumer<Headers> edit = operation.edit(fields);
        Stream<String> edited = when == When.EARLY || !operation.namesItsTargets()
                ? Stream.empty()
                : fields.stream().map(HeaderOperation.Field::name);
        return new HeaderRules(
                when == When.EARLY ? finalEdits : plus(finalEdits, edit),
                when == When.FINAL ? earlyEdits : plus(earlyEdits, edit),
                Stream.concat(names.stream(), edited).toList());
    }

    private static HeaderOperation.Field field(Node node) {
        if (!node.isScalar()) throw node.expected("\"name: value\" in quotes");
        String[] parts = node.text().split(":", 2);
        if (parts.length < 2 || !Headers.isValidName(parts[0].strip())) throw node.expected("\"name: value\"");
        String value = Octets.of(parts[1].strip());
        if (!Headers.isValidValue(value)) throw node.error("a header cannot hold line breaks or control characters");
        return new HeaderOperation.Field(parts[0].strip(), value);
    }

    private static String name(Node node) {
        if (!Headers.isValidName(node.text().strip())) throw node.expected("a name alone");
        return node.text().strip();
    }

    private static List<Consumer<Headers>> plus(List<Consumer<Headers>> edits, Consumer<Headers> edit) {
        return Stream.concat(edits.stream(), Stream.of(edit)).toList();
    }
}
