package d2o.filter.throttle;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.core.Exchange;
import d2o.core.Filter;
import d2o.core.settings.Setting;
import d2o.http.Response;
import java.util.Optional;
import java.util.function.Consumer;

/** Paces a body to the rate that its {@code x-traffic} header names. */
public final class Throttle implements Filter {
    private static final String HEADER = "x-traffic";
    private static final Setting<Boolean> ENABLED = Setting.withDefault(false);

    public static final Feature FEATURE = Feature.of(
                    "Throttling",
                    Directive.named("throttle-response")
                            .doc("`ON` sends a response that has an `x-traffic` header at that many bytes per second,"
                                    + " and removes the header. Default: `OFF`.")
                            .example("throttle-response: ON")
                            .sets(ENABLED, Node::flag))
            .withFilter(scope -> scope.get(ENABLED) ? Optional.of(new Throttle()) : Optional.empty());

    private Throttle() {}

    @Override
    public void filter(Exchange exchange, Response response, Consumer<Response> next) {
        String rate = response.headers().get(HEADER);
        if (rate == null) {
            next.accept(response);
            return;
        }
        response.headers().remove(HEADER);
        if (rate.matches("0*[1-9]\\d{0,17}")) {
            next.accept(response.withBody(new PacedBody(exchange.loop(), response.body(), Long.parseLong(rate))));
        } else {
            exchange.logError(HEADER + " must be a positive number of bytes per second, got \"" + rate + "\"");
            next.accept(response);
        }
    }
}
