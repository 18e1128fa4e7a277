package d2o.config;

import d2o.core.settings.Setting;
import java.util.List;
import java.util.Optional;

/** Where in the config the parts of a scope were written. {@code d2o explain} shows it. */
public final class Provenance {
    /** One directive as it was written. */
    public record Use(Directive directive, Node.Entry entry) {
        /** Of two settings the later counts, so a merged one goes before the key that overrides it. */
        boolean keepsItsPlace() {
            return !entry.overridden() || directive.phase() == Directive.Phase.CONTENT;
        }
    }

    public static final Setting<Optional<Node>> HOST_KEY = Setting.withDefault(Optional.empty());
    public static final Setting<Optional<Node>> PATH_KEY = Setting.withDefault(Optional.empty());

    /** The directives of a scope and of those around it, in the order in which they ran. */
    public static final Setting<List<Use>> USES = Setting.withDefault(List.of());

    private Provenance() {}
}
