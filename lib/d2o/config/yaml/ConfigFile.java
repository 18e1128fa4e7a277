package d2o.config.yaml;

import d2o.config.ConfigError;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.os.PrivilegedAction;
import d2o.os.Privileges;
import java.nio.file.Path;
import java.util.List;

/** Reads an H2O config. Every method throws a {@link ConfigError} for a fault in it. */
public final class ConfigFile {
    private ConfigFile() {}

    public static Scope load(Path file, List<Feature> features) {
        return load(file, new Scope(features), Privileges.OWN);
    }

    /** Fills and returns {@code global}, which even after an error has the privileged actions that were found so far. */
    public static Scope load(Path file, Scope global, Privileges privileges) {
        SourceText.Opener opener = each -> {
            global.declare(PrivilegedAction.toRead(each));
            return privileges.read(each);
        };
        return fill(global, new YamlReader(global::notice, opener).read(file, null));
    }

    /** @param fileName stands in messages */
    public static Scope parse(String fileName, String yaml, List<Feature> features) {
        Scope global = new Scope(features);
        return fill(global, new YamlReader(global::notice).read(new SourceText(fileName, yaml, null)));
    }

    /** The top-level directives, for a caller that applies them to {@code global} along with its own. */
    public static List<Node.Entry> read(Path file, Scope global) {
        return directives(new YamlReader(global::notice).read(file, null));
    }

    public static List<Node.Entry> read(String fileName, String yaml, Scope global) {
        return directives(new YamlReader(global::notice).read(new SourceText(fileName, yaml, null)));
    }

    private static List<Node.Entry> directives(Node root) {
        if (!root.isMapping()) throw root.expected("a mapping of directives");
        return root.entries();
    }

    private static Scope fill(Scope global, Node root) {
        global.apply(directives(root));
        if (root.entries().stream().noneMatch(entry -> entry.key().text().equals("hosts"))) {
            throw new ConfigError(null, root.position().file() + ": the directive \"hosts\" is missing");
        }
        return global;
    }
}
