package d2o.config;

import d2o.core.Handler;
import d2o.core.settings.Setting;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * One config key: where it may stand, what it does, and its entry in the manual.
 *
 * @param names the usual name, then other spellings
 * @param doc Markdown; it states the default
 * @param example YAML that is valid at the directive's outermost level; a test loads it
 * @param answersAll whether it adds a handler that never passes a request on
 */
public record Directive(
        List<String> names,
        Set<Level> levels,
        String doc,
        String example,
        Phase phase,
        boolean answersAll,
        BiConsumer<Node, Scope> action) {

    /** A mapping's directives run phase by phase, so a setting covers its whole mapping wherever it is written. */
    public enum Phase {
        /** What must come before the settings of its own level, such as {@code unsetenv}. */
        FIRST,
        SETTINGS,
        /** What reads settings and is read by handlers, such as {@code listen}. */
        AFTER_SETTINGS,
        /** Handlers and inner levels. */
        CONTENT
    }

    public static Builder named(String name) {
        return new Builder(name);
    }

    public String name() {
        return names.getFirst();
    }

    /** Describes a directive; the methods that say what it does finish it. */
    public static final class Builder {
        private final List<String> names = new ArrayList<>();
        private Set<Level> levels = EnumSet.allOf(Level.class);
        private String doc = "";
        private String example = "";
        private boolean answersAll;

        private Builder(String name) {
            names.add(name);
        }

        public Builder alias(String name) {
            names.add(name);
            return this;
        }

        /** Without this, any level will do. */
        public Builder at(Level level, Level... others) {
            levels = EnumSet.of(level, others);
            return this;
        }

        public Builder doc(String doc) {
            this.doc = doc;
            return this;
        }

        public Builder example(String example) {
            this.example = example;
            return this;
        }

        /** Sets a value that inner levels inherit and may override. */
        public <T> Directive sets(Setting<T> setting, Function<Node, T> reader) {
            return does(Phase.SETTINGS, (node, scope) -> scope.set(setting, reader.apply(node)));
        }

        /** Adds a handler to the chain. The scope's settings are complete by then. */
        public Directive handler(BiFunction<Node, Scope, Handler> factory) {
            return does(Phase.CONTENT, (node, scope) -> scope.addHandler(factory.apply(node, scope)));
        }

        /** As {@link #handler}, for one that never passes a request on. Any handler after it is an error. */
        public Directive lastHandler(BiFunction<Node, Scope, Handler> factory) {
            answersAll = true;
            return handler(factory);
        }

        /** Accepts a directive that means nothing here, with one notice that gives the reason. */
        public Directive ignored(String reason) {
            doc = "Accepted and ignored: " + reason + ".";
            return does(
                    Phase.SETTINGS, (node, scope) -> scope.notice(node, names.getFirst() + " is ignored: " + reason));
        }

        /** Knows a directive only to say why a config that has it cannot run. */
        public Directive refused(String reason) {
            doc = "Refused: " + reason + ".";
            return does(Phase.FIRST, (node, _) -> {
                throw node.error(reason);
            });
        }

        public Directive does(Phase phase, BiConsumer<Node, Scope> action) {
            return new Directive(List.copyOf(names), levels, doc, example, phase, answersAll, action);
        }
    }
}
