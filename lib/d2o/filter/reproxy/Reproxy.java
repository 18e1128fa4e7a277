package d2o.filter.reproxy;

import d2o.body.Spool;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.core.Exchange;
import d2o.core.Filter;
import d2o.core.settings.Setting;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import java.util.Optional;
import java.util.function.Consumer;

/** Replaces a response that has an {@code x-reproxy-url} with the answer of that URL. */
public final class Reproxy implements Filter {
    private static final Setting<Boolean> ENABLED = Setting.withDefault(false);

    public static final Feature FEATURE = Feature.of(
                    "Reproxying",
                    Directive.named("reproxy")
                            .doc("`ON` discards a response that has an `x-reproxy-url` header and redirects internally"
                                    + " to that URL. Status 307 or 308 keeps the method and the body. Default: `OFF`.")
                            .example("reproxy: ON")
                            .sets(ENABLED, Node::flag))
            .withFilter(scope -> scope.get(ENABLED) ? Optional.of(new Reproxy()) : Optional.empty());

    private record KeptBody(Spool spool) {}

    private Reproxy() {}

    /** A 307 may ask for the body again after the handler has passed it on. */
    @Override
    public void prepare(Exchange exchange) {
        Request request = exchange.request();
        if (request.hasBody() && !request.method().equals("CONNECT"))
            exchange.attach(new KeptBody(exchange.keepBody()));
    }

    @Override
    public void filter(Exchange exchange, Response response, Consumer<Response> next) {
        String location = response.headers().get("x-reproxy-url");
        if (location == null) {
            next.accept(response);
            return;
        }
        response.body().close(null);
        Url url;
        try {
            url = exchange.url().resolve(location);
        } catch (IllegalArgumentException e) {
            exchange.fail(Failure.upstream(502, "internal error", "cannot follow x-reproxy-url: " + e.getMessage()));
            return;
        }
        Request request = exchange.request().redirectedTo(url, response.status());
        KeptBody kept = exchange.attachment(KeptBody.class);
        exchange.reprocess(
                kept != null && request.hasBody()
                        ? request.withBody(kept.spool().from(0))
                        : request);
    }
}
