package d2o.config;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A mapping with a fixed set of keys, such as the value of {@code listen}. Of a repeated key, the last counts. */
public final class Attributes {
    private final Node node;
    private final Map<String, Node> values = new HashMap<>();

    Attributes(Node node, List<String> known) {
        this.node = node;
        for (Node.Entry entry : node.entries()) {
            String name = entry.key().text();
            if (!known.contains(name)) {
                throw entry.key()
                        .error("unknown attribute \"" + name + "\"; expected one of " + String.join(", ", known))
                        .withHint(SpellingSuggestions.suggest(name, known));
            }
            if (!entry.overridden()) values.put(name, entry.value());
        }
    }

    public Optional<Node> get(String name) {
        return Optional.ofNullable(values.get(name));
    }

    public Node require(String name) {
        return get(name).orElseThrow(() -> node.error("the attribute \"" + name + "\" is missing"));
    }
}
