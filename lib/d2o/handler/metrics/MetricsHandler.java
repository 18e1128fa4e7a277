package d2o.handler.metrics;

import static io.netty.handler.codec.http.HttpHeaderNames.ALLOW;
import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Response;
import d2o.log.RequestMetrics;

/** Serves the metrics at its mount point. */
public final class MetricsHandler implements Handler {
    public static final Feature FEATURE = Feature.of(
            "Metrics",
            Directive.named("metrics")
                    .at(Level.PATH)
                    .doc("`ON` serves the server's metrics here, in Prometheus's text format; see"
                            + " [Metrics](metrics.md). They name your hosts and backends, so restrict who can reach"
                            + " them. Default: `OFF`.")
                    .example("metrics: ON")
                    .does(Directive.Phase.CONTENT, MetricsHandler::configure));

    private final Exporter exporter;

    private MetricsHandler(Exporter exporter) {
        this.exporter = exporter;
    }

    private static void configure(Node node, Scope scope) {
        if (!node.flag()) return;
        RequestMetrics.install(scope);
        scope.services().shared(LoopLag.class, LoopLag::new);
        scope.addHandler(
                new MetricsHandler(scope.services().shared(Exporter.class, () -> new Exporter(scope.services()))));
    }

    @Override
    public void handle(Exchange exchange) {
        Request request = exchange.request();
        if (exchange.pathBelowMount().length() > 1) exchange.next();
        else if (request.isHead() || request.method().equals("GET")) scrape(exchange);
        else exchange.respond(exchange.error(405, "method not allowed").header(ALLOW, "GET, HEAD"));
    }

    private void scrape(Exchange exchange) {
        exporter.scrape(exchange.loop())
                .whenCompleteAsync(
                        (text, failure) -> {
                            if (failure == null) exchange.respond(response(text));
                            else exchange.fail(Failure.of(failure));
                        },
                        exchange.loop());
    }

    private static Response response(byte[] text) {
        return Response.empty(200)
                .header(CONTENT_TYPE, Exposition.CONTENT_TYPE)
                .header("x-content-type-options", "nosniff")
                .header(CACHE_CONTROL, "no-store")
                .withBody(Body.of(text));
    }
}
