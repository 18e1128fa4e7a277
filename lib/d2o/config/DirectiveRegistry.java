package d2o.config;

import static java.util.stream.Collectors.joining;

import d2o.config.Provenance.Use;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The directives that a config may use, by each of their names. */
final class DirectiveRegistry {
    private final Map<String, Directive> byName = new LinkedHashMap<>();

    DirectiveRegistry(List<Feature> features) {
        for (Feature feature : features) {
            for (Directive directive : feature.directives()) {
                directive.names().forEach(name -> byName.putIfAbsent(name, directive));
            }
        }
    }

    void apply(List<Node.Entry> entries, Scope scope) {
        List<Use> uses = entries.stream()
                .map(entry -> new Use(find(entry.key(), scope.level()), entry))
                .sorted(Comparator.comparing((Use use) -> use.directive().phase())
                        .thenComparing(Use::keepsItsPlace))
                .toList();
        for (Use use : uses) {
            try {
                run(use, scope);
            } catch (ConfigError e) {
                throw e.in(use.entry().key().text());
            }
        }
    }

    private static void run(Use use, Scope scope) {
        scope.append(Provenance.USES, use);
        int known = scope.handlers().size();
        use.directive().action().accept(use.entry().value(), scope);
        if (scope.level() != Level.PATH) return;
        scope.handlers().stream()
                .skip(known)
                .forEach(added ->
                        scope.chain().add(use.entry(), added, use.directive().answersAll()));
    }

    private Directive find(Node key, Level level) {
        Directive directive = byName.get(key.text());
        if (directive == null) {
            String hint = key.text().startsWith("/")
                    ? "a path belongs directly under \"paths\""
                    : SpellingSuggestions.suggest(key.text(), byName.keySet());
            throw key.error("unknown directive \"" + key.text() + "\"")
                    .withHint(hint)
                    .complete();
        }
        if (!directive.levels().contains(level)) {
            String allowed = directive.levels().stream().map(Level::place).collect(joining(" or "));
            throw key.error("\"" + key.text() + "\" cannot stand " + level.place())
                    .withHint("it belongs " + allowed)
                    .complete();
        }
        return directive;
    }
}
