package d2o.handler.esi;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Response;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Asks an app for one response, and has it assembled if it is a template. Confined to its loop. */
final class TemplateFetch implements Fetcher.Call {
    private final Esi esi;
    private final Exchange exchange;
    private final Connection connection;
    private final Fetcher app;
    private final Request request;
    private final Consumer<Response> receiver;
    private Fetcher.Call current = DONE;
    private int steps;

    /** Takes ownership of the request's body. */
    TemplateFetch(
            Esi esi,
            Exchange exchange,
            Connection connection,
            Fetcher app,
            Request request,
            Consumer<Response> receiver) {
        this.esi = esi;
        this.exchange = exchange;
        this.connection = connection;
        this.app = app;
        this.request = request;
        this.receiver = receiver;
    }

    Fetcher.Call start() {
        askForTemplate(EsiRequests.forTemplate(request));
        return this;
    }

    @Override
    public void cancel() {
        current.cancel();
    }

    private void askForTemplate(Request asked) {
        boolean isHead = asked.isHead();
        ask(asked, response -> {
            ContentKind kind = esi.kindOf(response.status(), response.headers());
            if (kind == ContentKind.OPAQUE) {
                finish(response);
            } else if (isHead) {
                // The headers of a page depend on its content.
                response.body().close(null);
                askForTemplate(
                        EsiRequests.forTemplate(request).withMethod("GET").withBody(Body.EMPTY));
            } else {
                step(() -> esi.assemble(exchange, connection, request, response, kind, this::finish));
            }
        });
    }

    private void finish(Response response) {
        // The cache would have kept these from the client, but it was answering a surrogate.
        boolean isCached = !exchange.route().settings().get(Fetcher.DECORATOR).equals(Fetcher.DECORATOR.defaultValue());
        if (isCached && !request.headers().contains(EsiRequests.SURROGATE_CAPABILITY)) {
            response.headers().remove("surrogate-control").remove("surrogate-key");
        }
        ClientConditions conditions = ClientConditions.evaluate(request, response.status(), response.headers());
        if (conditions != ClientConditions.SEND) response.body().close(null);
        switch (conditions) {
            case SEND -> receiver.accept(response);
            case NOT_MODIFIED -> receiver.accept(new Response(304, response.headers(), Body.EMPTY));
            case ASK_AGAIN -> ask(request, receiver);
        }
    }

    private void ask(Request asked, Consumer<Response> then) {
        step(() -> app.fetch(exchange.loop(), asked, new Fetcher.Listener() {
            @Override
            public void onResponse(Response response) {
                then.accept(response);
            }

            @Override
            public void onFailure(Failure failure) {
                then.accept(exchange.error(failure.status(), failure.summary()));
            }
        }));
    }

    /** A step that is answered at once has started the next one before it returns. */
    private void step(Supplier<Fetcher.Call> action) {
        int own = ++steps;
        Fetcher.Call call = action.get();
        if (steps == own) current = call;
    }
}
