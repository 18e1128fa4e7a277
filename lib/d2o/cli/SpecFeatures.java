package d2o.cli;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.server.Features;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;

/** The features as a spec's config has them: with no directive that would reach outside the process. */
final class SpecFeatures {
    private static final Set<String> IGNORED = Set.of("access-log", "acme", "store.redis", "tracing");

    /** A spec stubs this URL in place of a FastCGI application. */
    private static final String FASTCGI_URL = "http://fastcgi/";

    private SpecFeatures() {}

    static List<Feature> all() {
        return Features.ALL.stream()
                .map(feature -> new Feature(
                        feature.title(),
                        feature.directives().stream()
                                .map(SpecFeatures::confined)
                                .toList(),
                        feature.filter(),
                        feature.finisher()))
                .toList();
    }

    private static Directive confined(Directive directive) {
        BiConsumer<Node, Scope> action =
                switch (directive.name()) {
                    case "listen" ->
                        (node, scope) ->
                                ports(node).forEach(port -> directive.action().accept(port, scope));
                    case "fastcgi.connect", "fastcgi.spawn" -> SpecFeatures::proxyInPlaceOfFastCgi;
                    default -> IGNORED.contains(directive.name()) ? (_, _) -> {} : directive.action();
                };
        return new Directive(
                directive.names(),
                directive.levels(),
                directive.doc(),
                directive.example(),
                directive.phase(),
                directive.answersAll(),
                action);
    }

    /** The port chooses the hosts. The keys and certificates beside it need not exist where specs run. */
    private static List<Node> ports(Node listen) {
        return listen.oneOrMany().stream()
                .flatMap(each -> each.isMapping()
                        ? each.entries().stream()
                                .filter(entry -> entry.key().is("port") && !entry.overridden())
                                .map(Node.Entry::value)
                        : each.oneOrMany().stream())
                .filter(port -> port.text().matches("\\d+"))
                .toList();
    }

    private static void proxyInPlaceOfFastCgi(Node node, Scope scope) {
        Node url = new Node.Scalar(node.position(), FASTCGI_URL, node.position().line());
        Features.ALL.stream()
                .flatMap(feature -> feature.directives().stream())
                .filter(directive -> directive.name().equals("proxy.reverse.url"))
                .forEach(proxy -> proxy.action().accept(url, scope));
    }
}
