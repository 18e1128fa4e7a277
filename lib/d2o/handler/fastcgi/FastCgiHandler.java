package d2o.handler.fastcgi;

import d2o.body.Spool;
import d2o.core.Exchange;
import d2o.core.FetchRelay;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.attachment.ScriptFile;
import d2o.core.response.InternalRedirects;
import d2o.core.response.Preloads;
import d2o.core.trace.CurrentSpan;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Loop;
import org.jspecify.annotations.Nullable;

/**
 * Passes requests to a FastCGI application.
 *
 * @param runsScripts whether it stands in a {@code file.custom-handler}, which tells it the file
 */
record FastCgiHandler(FastCgiBackend backend, CgiVariables params, Fetcher.Decorator decorator, boolean runsScripts)
        implements Handler {
    /** Where a CGI program wants the server itself to go (RFC 3875, 6.2.2), if anywhere. */
    static @Nullable String localRedirect(Headers response) {
        return response.contains(CgiHead.LOCAL_REDIRECT) ? response.get("location") : null;
    }

    @Override
    public void handle(Exchange exchange) {
        Body body = exchange.request().body();
        // Applications in C would cut the path short there.
        if (exchange.request().target().path().indexOf(0) >= 0)
            exchange.fail(Failure.client(400, "the path holds a NUL"));
        else if (body.length() == Body.UNKNOWN_LENGTH) measureThenCall(exchange);
        else call(exchange, body);
    }

    /** An application reads {@code CONTENT_LENGTH} bytes, so a body of unknown length must first arrive whole. */
    private void measureThenCall(Exchange exchange) {
        Spool spool = exchange.keepBody();
        spool.whenWhole(exchange::fail, _ -> call(exchange, spool.from(0)));
    }

    private void call(Exchange exchange, Body body) {
        ScriptFile script = runsScripts ? exchange.attachment(ScriptFile.class) : null;
        Fetcher origin = new Fetcher() {
            @Override
            public Call fetch(Loop loop, Request request, Listener listener) {
                byte[] head = Records.requestHead(params.of(exchange, request, script), backend.keepsConnections());
                FastCgiCall call = new FastCgiCall(loop, backend, head, request, listener);
                call.start();
                return call;
            }

            @Override
            public String context() {
                return params.beyondRequest(exchange);
            }
        };
        new CgiRelay(exchange)
                .start(
                        decorator.decorate(exchange, CurrentSpan.around(exchange, origin, null)),
                        exchange.request().withBody(body));
    }

    private static final class CgiRelay extends FetchRelay {
        CgiRelay(Exchange exchange) {
            super(exchange);
        }

        @Override
        public void onResponse(Response response) {
            String location = localRedirect(response.headers());
            if (location == null) {
                Preloads.push(exchange, response.headers());
                exchange.respond(response);
            } else {
                response.body().close(null);
                InternalRedirects.follow(exchange, location, 303);
            }
        }
    }
}
