package d2o.config;

import d2o.config.Directive.Phase;
import d2o.core.CoreSettings;
import d2o.http.Authority;
import java.util.List;
import java.util.Optional;

/** The directives that give a config its shape. */
public final class StructureDirectives {
    public static final Feature FEATURE = Feature.of(
            "Hosts and paths",
            Directive.named("hosts")
                    .at(Level.GLOBAL)
                    .doc("Maps `name` or `name:port` to the directives of a host. A name may be `*` or `*.suffix`."
                            + " A request that matches none goes to the first host. Required.")
                    .example("hosts: {\"example.com:8080\": {paths: {/: {}}}}")
                    .does(Phase.CONTENT, StructureDirectives::hosts),
            Directive.named("paths")
                    .at(Level.HOST)
                    .doc("Maps a path to its directives: a mapping, or a list of mappings. The longest matching path"
                            + " takes a request. Required.")
                    .example("paths: {/app: {setenv: {STAGE: test}}}")
                    .does(Phase.CONTENT, StructureDirectives::paths),
            Directive.named("strict-match")
                    .at(Level.HOST)
                    .doc("`ON` keeps this host from taking requests that match no host. Default: `OFF`.")
                    .example("strict-match: ON")
                    .sets(CoreSettings.STRICT_MATCH, Node::flag),
            Directive.named("stash")
                    .doc("Takes any value and does nothing with it: a place to define YAML anchors.")
                    .example("stash: &quiet {error-log.emit-request-errors: OFF}")
                    .does(Phase.FIRST, (_, _) -> {}));

    private StructureDirectives() {}

    private static void hosts(Node node, Scope global) {
        if (node.entries().isEmpty()) throw node.error("at least one host is needed");
        for (Node.Entry host : node.entries()) {
            if (host.overridden()) continue;
            Node key = host.key();
            Authority name = hostName(key);
            if (global.hasHost(name)) throw key.error("the host \"" + name + "\" is defined twice");
            List<Node.Entry> directives = directivesOf(host.value());
            global.host(name).set(Provenance.HOST_KEY, Optional.of(key));
            global.host(name).apply(directives);
            if (directives.stream().noneMatch(entry -> entry.key().text().equals("paths"))) {
                throw key.error("the host \"" + name + "\" has no \"paths\"");
            }
        }
    }

    private static Authority hostName(Node key) {
        Authority name = Authority.parse(key.text());
        if (name == null) throw key.expected("a name or name:port, with an IPv6 address in brackets");
        String host = name.host();
        if (host.lastIndexOf('*') > 0 || (host.startsWith("*") && !host.equals("*") && !host.startsWith("*."))) {
            throw key.expected("a wildcard of the form \"*\" or \"*.example.com\"");
        }
        return name.withoutFinalDot();
    }

    private static void paths(Node node, Scope host) {
        for (Node.Entry path : node.entries()) {
            if (path.overridden()) continue;
            String key = path.key().text().replaceAll("//+", "/");
            if (host.hasPath(key)) {
                host.notice(path.key(), "the path \"" + key + "\" is defined twice; the first one counts");
                continue;
            }
            if (!key.isEmpty() && !key.startsWith("/")) {
                host.notice(path.key(), "the path \"" + key + "\" matches no request: it does not start with a slash");
            }
            host.path(key).set(Provenance.PATH_KEY, Optional.of(path.key()));
            host.path(key)
                    .apply(path.value().oneOrMany().stream()
                            .flatMap(mapping -> directivesOf(mapping).stream())
                            .toList());
        }
    }

    private static List<Node.Entry> directivesOf(Node node) {
        if (!node.isMapping()) throw node.expected("a mapping of directives");
        return node.entries();
    }
}
