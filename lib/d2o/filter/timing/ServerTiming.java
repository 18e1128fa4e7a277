package d2o.filter.timing;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.core.Exchange;
import d2o.core.Filter;
import d2o.core.Subrequest;
import d2o.core.Timeline;
import d2o.core.Timeline.Step;
import d2o.core.settings.Setting;
import d2o.http.Body;
import d2o.http.Response;
import java.math.BigDecimal;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Consumer;

/** Reports how long each phase of an exchange took: those before the response in a header, the rest in a trailer. */
public record ServerTiming(boolean enforced) implements Filter {
    private static final String NAME = "server-timing";
    private static final Setting<Optional<Filter>> FILTER = Setting.withDefault(Optional.empty());

    private record Metric(String name, Step from, Step to) {}

    private static final List<Metric> IN_HEADER = List.of(
            new Metric("request-header", Step.REQUEST_BEGIN, Step.REQUEST_HEADERS),
            new Metric("request-body", Step.REQUEST_HEADERS, Step.REQUEST_END),
            new Metric("request-total", Step.REQUEST_BEGIN, Step.REQUEST_END),
            new Metric("process", Step.REQUEST_END, Step.RESPONSE_BEGIN),
            new Metric("proxy.idle", Step.REQUEST_BEGIN, Step.UPSTREAM_BEGIN),
            new Metric("proxy.connect", Step.UPSTREAM_BEGIN, Step.UPSTREAM_REQUEST_BEGIN),
            new Metric("proxy.request", Step.UPSTREAM_REQUEST_BEGIN, Step.UPSTREAM_REQUEST_END),
            new Metric("proxy.process", Step.UPSTREAM_REQUEST_END, Step.UPSTREAM_RESPONSE_BEGIN));

    private static final List<Metric> IN_TRAILER = List.of(
            new Metric("response", Step.RESPONSE_BEGIN, Step.END),
            new Metric("total", Step.REQUEST_BEGIN, Step.END),
            new Metric("proxy.response", Step.UPSTREAM_RESPONSE_BEGIN, Step.UPSTREAM_END),
            new Metric("proxy.total", Step.UPSTREAM_REQUEST_BEGIN, Step.UPSTREAM_END));

    public static final Feature FEATURE = Feature.of(
                    "Server timing",
                    Directive.named(NAME)
                            .doc("`ON` reports the phases of a request in a `server-timing` header and trailer."
                                    + " `ENFORCE` also drops `content-length`, so that HTTP/1.1 can always carry the"
                                    + " trailer. Default: `OFF`.")
                            .example("server-timing: ON")
                            .sets(FILTER, ServerTiming::parse))
            .withFilter(scope -> scope.get(FILTER));

    private static Optional<Filter> parse(Node node) {
        if (node.isFlag()) return node.flag() ? Optional.of(new ServerTiming(false)) : Optional.empty();
        node.keyword("ON", "OFF", "ENFORCE");
        return Optional.of(new ServerTiming(true));
    }

    @Override
    public void filter(Exchange exchange, Response response, Consumer<Response> next) {
        if (exchange.transport() instanceof Subrequest) {
            next.accept(response);
            return;
        }
        Timeline timeline = exchange.timeline();
        timeline.mark(Step.RESPONSE_BEGIN);
        StringJoiner header = new StringJoiner(", ");
        timeline.at(Step.REQUEST_BEGIN)
                .ifPresent(begin -> header.add(
                        entry("connect", begin - exchange.connection().acceptedAt())));
        response.headers().add(NAME, list(header, IN_HEADER, timeline));
        next.accept(
                carriesTrailer(exchange, response) ? response.withBody(timed(response.body(), timeline)) : response);
    }

    private boolean carriesTrailer(Exchange exchange, Response response) {
        if (!Response.allowsContent(response.status())) return false;
        boolean isChunked = enforced || response.body().length() == Body.UNKNOWN_LENGTH;
        return isChunked || !exchange.originalRequest().version().isHttp1();
    }

    private Body timed(Body body, Timeline timeline) {
        return new BodyWithTrailers(body, enforced ? Body.UNKNOWN_LENGTH : body.length(), trailers -> {
            timeline.mark(Step.END);
            trailers.add(NAME, list(new StringJoiner(", "), IN_TRAILER, timeline));
        });
    }

    private static String list(StringJoiner entries, List<Metric> metrics, Timeline timeline) {
        for (Metric metric : metrics) {
            timeline.nanosBetween(metric.from(), metric.to())
                    .ifPresent(nanos -> entries.add(entry(metric.name(), nanos)));
        }
        return entries.toString();
    }

    private static String entry(String name, long nanos) {
        return name + "; dur=" + BigDecimal.valueOf(Math.max(0, nanos) / 1000, 3);
    }
}
