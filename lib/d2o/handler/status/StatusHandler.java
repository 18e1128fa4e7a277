package d2o.handler.status;

import static io.netty.handler.codec.http.HttpHeaderNames.CACHE_CONTROL;
import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_TYPE;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.core.settings.Setting;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Response;
import d2o.log.RequestMetrics;
import java.util.List;
import java.util.Set;

/** Serves the status page at its mount point, and the figures at {@code json} below it. */
public final class StatusHandler implements Handler {
    private static final Setting<Boolean> DURATION_STATS = Setting.withDefault(false);

    public static final Feature FEATURE = Feature.of(
            "Status",
            Directive.named("status")
                    .at(Level.PATH)
                    .doc("`ON` serves a live page here, and its figures at `json` below; see [Logs](logs.md#status). It"
                            + " shows other clients' requests, so restrict who can reach it. Default: `OFF`.")
                    .example("status: ON")
                    .does(Directive.Phase.CONTENT, StatusHandler::configure),
            Directive.named("duration-stats")
                    .at(Level.GLOBAL)
                    .doc("`ON` collects percentiles of each phase of a request for `status`. Default: `OFF`.")
                    .example("duration-stats: ON")
                    .sets(DURATION_STATS, Node::flag));

    private final RequestTracker tracker;
    private final StatusPage page = new StatusPage();

    private StatusHandler(RequestTracker tracker) {
        this.tracker = tracker;
    }

    private static void configure(Node node, Scope scope) {
        if (!node.flag()) return;
        RequestTracker tracker = scope.services().shared(RequestTracker.class, () -> {
            RequestTracker created = new RequestTracker(scope.get(DURATION_STATS));
            scope.global().appendThroughout(CoreSettings.OBSERVERS, created);
            return created;
        });
        RequestMetrics.install(scope);
        scope.addHandler(new StatusHandler(tracker));
    }

    @Override
    public void handle(Exchange exchange) {
        switch (exchange.pathBelowMount()) {
            case "", "/" -> exchange.respond(page.response());
            case "/json" -> serveFigures(exchange);
            default -> exchange.next();
        }
    }

    private void serveFigures(Exchange exchange) {
        Set<StatusSection> sections =
                StatusSection.chosenBy(exchange.request().target().query());
        if (sections.contains(StatusSection.LIVE)) RequestMetrics.leaveOut(exchange);
        new SampleCollector(exchange, tracker, sections).run(samples -> respond(exchange, sections, samples));
    }

    /** Thousands of requests in flight make megabytes of JSON, so it is written off the loop. */
    private void respond(Exchange exchange, Set<StatusSection> sections, List<LoopSample> samples) {
        StatusJson figures = new StatusJson(exchange.loop().platform(), exchange.site(), tracker, samples);
        var json = exchange.loop().offload(() -> figures.toJson(sections));
        json.addListener(_ -> {
            if (!json.isSuccess()) {
                exchange.fail(Failure.of(json.cause()));
                return;
            }
            // The type is H2O's. Middleware that turns the figures into Prometheus text keeps it.
            exchange.respond(Response.empty(200)
                    .header(CONTENT_TYPE, "text/plain; charset=utf-8")
                    .header("x-content-type-options", "nosniff")
                    .header(CACHE_CONTROL, "no-cache, no-store")
                    .withBody(Body.of(json.getNow())));
        });
    }
}
