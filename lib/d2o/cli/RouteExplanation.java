package d2o.cli;

import static java.util.stream.Collectors.joining;

import d2o.config.Feature;
import d2o.config.HandlerChain;
import d2o.config.Level;
import d2o.config.Node;
import d2o.config.Provenance;
import d2o.config.Provenance.Use;
import d2o.config.Scope;
import d2o.core.Host;
import d2o.core.Route;
import d2o.core.Site;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;
import d2o.server.listen.PortRouting;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a config does with one URL, as a table. It opens nothing and runs no script. */
final class RouteExplanation {
    private static final int MAX_WIDTH = 64;

    private record Row(String label, String text, @Nullable Node source) {}

    private final Scope global;
    private final Site site;
    private final List<Row> rows = new ArrayList<>();

    RouteExplanation(Scope global) {
        this.global = global;
        this.site = global.build();
    }

    String of(Url url) {
        Request request = Request.of("GET", url, new Headers(), Body.EMPTY);
        Host host = PortRouting.router(site, url.port()).hostFor(request);
        Optional<Node> key = host.settings().get(Provenance.HOST_KEY);
        if (key.isEmpty()) return "No host matches, and all have strict-match, so the answer is 404.\n";
        Optional<Node> listen = PortRouting.listenOf(host, url.port());
        String port = url.port() + (listen.isPresent() ? "" : " (no host listens there, so all were tried)");
        rows.add(new Row("port", port, listen.orElse(null)));
        boolean isNamed = host.matches(url.authority().withoutFinalDot(), url.scheme());
        return describe(host, isNamed ? "" : " (the first, as no name matches)", url.target());
    }

    String ofFirstHost(String target) {
        return describe(site.hosts().getFirst(), "", target);
    }

    private String describe(Host host, String remark, String target) {
        Node hostKey = host.settings().get(Provenance.HOST_KEY).orElseThrow();
        rows.add(new Row("host", hostKey.text() + remark, hostKey));
        Route route = host.route(Target.of(target).path());
        Node pathKey = route.settings().get(Provenance.PATH_KEY).orElse(null);
        rows.add(new Row("path", pathKey == null ? "none matches, so the answer is 404" : pathKey.text(), pathKey));
        Scope scope = global.host(host.name());
        addDirectives(pathKey == null ? scope : scope.path(Octets.toText(route.key())));
        return table();
    }

    private void addDirectives(Scope scope) {
        List<Use> rest = new ArrayList<>(scope.get(Provenance.USES));
        List<HandlerChain.Entry> handlers = scope.chain().entries();
        for (int i = 0; i < handlers.size(); i++) {
            Node key = handlers.get(i).key();
            Use use = rest.stream()
                    .filter(each -> each.entry().key().equals(key))
                    .findFirst()
                    .orElseThrow();
            rest.remove(use);
            add("handler " + (i + 1), use);
        }
        if (handlers.isEmpty() && scope.level() == Level.PATH) {
            rows.add(new Row("handler", "none, so the answer is 404", null));
        }
        int filters = 0;
        for (Feature feature : scope.features()) {
            if (feature.filter().apply(scope).isEmpty()) continue;
            String label = "filter " + ++filters;
            List<Use> own = rest.stream()
                    .filter(use -> feature.directives().contains(use.directive()))
                    .toList();
            own.forEach(use -> add(label, use));
            rest.removeAll(own);
        }
        rest.stream()
                .filter(use -> use.directive().levels().contains(Level.PATH))
                .filter(use ->
                        !use.entry().overridden() && !use.directive().name().equals("stash"))
                .forEach(use -> add("setting", use));
    }

    private void add(String label, Use use) {
        String text = use.entry().key().text() + ": " + summary(use.entry().value());
        rows.add(new Row(
                label,
                text.length() > MAX_WIDTH ? text.substring(0, MAX_WIDTH - 3) + "..." : text,
                use.entry().key()));
    }

    private static String summary(Node value) {
        return switch (value) {
            case Node.Scalar scalar -> lastStatement(scalar.value());
            case Node.Sequence list ->
                list.values().stream().map(RouteExplanation::summary).collect(joining(", ", "[", "]"));
            case Node.Mapping mapping ->
                mapping.values().stream()
                        .map(entry -> summary(entry.key()) + ": " + summary(entry.value()))
                        .collect(joining(", ", "{", "}"));
        };
    }

    /** The value of a script is its handler, so the line on which that begins says the most. */
    private static String lastStatement(String text) {
        return text.lines()
                .filter(line -> !line.matches("|\\s.*|#.*|[)}\\]].*|(end|rescue|ensure|else)\\b.*"))
                .reduce((_, later) -> later)
                .orElse(text.strip().lines().findFirst().orElse(""));
    }

    private String table() {
        int width = rows.stream().mapToInt(row -> row.text().length()).max().orElseThrow();
        StringBuilder table = new StringBuilder();
        for (Row row : rows) {
            Node source = row.source();
            String place = source == null
                    ? ""
                    : source.position().file() + ":" + source.position().line();
            String padding = " ".repeat(width - row.text().length());
            table.append("%-10s %s%s  %s"
                            .formatted(row.label(), row.text(), padding, place)
                            .stripTrailing())
                    .append('\n');
        }
        return table.toString();
    }
}
