package d2o.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Failure;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;

/** Takes an exchange from its loop to the program's {@link Handler}, and the answer back. */
record JavaHandler(Handler handler, HandlerThreads threads) implements d2o.core.Handler {
    @Override
    public void handle(Exchange exchange) {
        Request request = Request.receivedIn(exchange, content(exchange));
        if (threads.tryRunHandler(() -> exchange.loop().execute(call(request, exchange)))) return;
        exchange.fail(
                Failure.server(503, "Service Unavailable", HandlerThreads.MAX_HANDLERS + " Java handlers are running"));
    }

    private static Content content(Exchange exchange) {
        if (!exchange.request().hasBody()) return Content.Bytes.NONE;
        BodyStream stream =
                new BodyStream(exchange.loop(), () -> exchange.keepBody().from(0));
        exchange.onEnd(() -> stream.abandon(requireNonNullElseGet(
                exchange.outcome().endCause(), () -> new IOException("its request has been answered"))));
        return new Content.Streamed(stream, exchange.request().body().length());
    }

    /** Returns what the loop is to do with the outcome. */
    private Runnable call(Request request, Exchange exchange) {
        try {
            Response response = requireNonNull(handler.handle(request), "the handler returned null");
            return () -> answer(exchange, response);
        } catch (Throwable e) {
            Failure failure = failure(e);
            return () -> exchange.fail(failure);
        }
    }

    private void answer(Exchange exchange, Response response) {
        Body body = response.content().toBody(exchange.loop(), threads);
        if (response.status() == Response.NEXT.status()) {
            body.close(null);
            exchange.carry(response.fieldsToSend());
            exchange.next();
        } else {
            exchange.respond(new d2o.http.Response(response.status(), response.fieldsToSend(), body));
        }
    }

    /** A body that was too large, or a client that left, is not the handler's fault. */
    private static Failure failure(Throwable thrown) {
        if (thrown.getCause() instanceof Failure failure && failure.side() == Failure.Side.CLIENT) return failure;
        StringWriter trace = new StringWriter();
        thrown.printStackTrace(new PrintWriter(trace));
        return Failure.internal(trace.toString());
    }
}
