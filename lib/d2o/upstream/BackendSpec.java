package d2o.upstream;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.http.Url;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A backend as a config or a script names it.
 *
 * @param backup whether it gets requests only while no other backend can
 */
public record BackendSpec(Url url, int weight, boolean backup) {
    public static final int MAX_WEIGHT = 256;
    public static final int MAX_PER_UPSTREAM = 1024;

    static List<BackendSpec> parseList(Node node) {
        List<Node> items = node.oneOrMany();
        if (items.size() > MAX_PER_UPSTREAM) throw node.error("an upstream may have " + MAX_PER_UPSTREAM + " backends");
        return items.stream().map(BackendSpec::parse).toList();
    }

    /** A URL that is listed twice is one backend, with the sum of the weights. */
    static List<BackendSpec> merged(List<BackendSpec> specs) {
        Map<Url, BackendSpec> byUrl = new LinkedHashMap<>();
        for (BackendSpec spec : specs) {
            byUrl.merge(
                    spec.url,
                    spec,
                    (a, b) -> new BackendSpec(a.url, Math.min(a.weight + b.weight, MAX_WEIGHT), a.backup && b.backup));
        }
        return List.copyOf(byUrl.values());
    }

    private static BackendSpec parse(Node node) {
        if (!node.isMapping()) return new BackendSpec(node.url(), 1, false);
        Attributes keys = node.attributes("url", "weight", "backup");
        return new BackendSpec(
                keys.require("url").url(),
                keys.get("weight").map(value -> value.intBetween(1, MAX_WEIGHT)).orElse(1),
                keys.get("backup").map(Node::flag).orElse(false));
    }
}
