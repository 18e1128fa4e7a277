package d2o.handler.file;

import d2o.config.MimeTypes;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.ExchangeObserver;
import d2o.core.Filter;
import d2o.core.Handler;
import d2o.core.Subrequest;
import d2o.core.Timeline;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * {@code file.custom-handler}: runs a handler under the directives of its own mapping.
 *
 * @param variables those that the mapping sets
 * @param filters take the place of the path's; null if the mapping says nothing about filters
 * @param logs those that the mapping adds
 */
record CustomHandler(
        Handler handler,
        List<String> removedVariables,
        Map<String, String> variables,
        @Nullable List<Filter> filters,
        List<ExchangeObserver> logs)
        implements Handler {
    private static final String EXTENSION = "extension";
    private static final Pattern FILTER_DIRECTIVE =
            Pattern.compile("header\\..*|compress.*|gzip|error-doc|expires|reproxy|server-timing|throttle-response");

    static void configure(Node node, Scope outer) {
        Node extension = node.entries().stream()
                .filter(entry -> entry.key().is(EXTENSION) && !entry.overridden())
                .map(Node.Entry::value)
                .reduce((_, last) -> last)
                .orElseThrow(() -> node.error("the attribute \"" + EXTENSION + "\" is missing"));
        Scope inner = outer.extension();
        inner.apply(node.entries().stream()
                .filter(entry -> !entry.key().is(EXTENSION))
                .toList());
        if (inner.handlers().size() != 1) {
            throw node.error("exactly one handler is needed: fastcgi.connect or fastcgi.spawn");
        }
        boolean filters = node.entries().stream()
                .anyMatch(entry -> FILTER_DIRECTIVE.matcher(entry.key().text()).matches());
        var meaning = new MimeTypes.Executable(of(inner, outer, filters ? inner.buildFilters() : null));
        MimeTypes types = outer.get(MimeTypes.SETTING);
        outer.set(
                MimeTypes.SETTING,
                extension.is("default")
                        ? types.withFallback(meaning)
                        : types.with(MimeDirectives.extensions(extension), meaning));
    }

    /** Keeps only the difference between the two levels, as a path further in may have variables of its own. */
    private static CustomHandler of(Scope inner, Scope outer, @Nullable List<Filter> filters) {
        Map<String, String> before = outer.get(CoreSettings.VARIABLES);
        Map<String, String> after = inner.get(CoreSettings.VARIABLES);
        Map<String, String> changed = new HashMap<>(after);
        changed.entrySet().removeAll(before.entrySet());
        List<String> removed = before.keySet().stream()
                .filter(name -> !after.containsKey(name))
                .toList();
        List<ExchangeObserver> logs = inner.get(CoreSettings.OBSERVERS).stream()
                .skip(outer.get(CoreSettings.OBSERVERS).size())
                .toList();
        return new CustomHandler(inner.handlers().getFirst(), removed, Map.copyOf(changed), filters, logs);
    }

    @Override
    public void handle(Exchange exchange) {
        removedVariables.forEach(exchange::removeVariable);
        variables.forEach(exchange::setVariable);
        if (filters != null && exchange.routing().replaceFilters(filters)) {
            filters.forEach(filter -> filter.prepare(exchange));
        }
        if (!logs.isEmpty() && !(exchange.transport() instanceof Subrequest)) exchange.onEnd(() -> log(exchange));
        handler.handle(exchange);
    }

    private void log(Exchange exchange) {
        exchange.timeline().mark(Timeline.Step.END);
        logs.forEach(log -> log.ended(exchange));
    }
}
