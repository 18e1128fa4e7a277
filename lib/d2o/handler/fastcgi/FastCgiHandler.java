package d2o.handler.fastcgi;

import d2o.body.Spool;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.core.ScriptFile;
import d2o.http.Body;
import d2o.http.Failure;
import java.util.Map;

/**
 * Passes requests to a FastCGI application.
 *
 * @param runsScripts whether it stands in a {@code file.custom-handler}, which tells it the file
 */
record FastCgiHandler(FastCgiBackend backend, CgiVariables params, boolean runsScripts) implements Handler {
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
        Map<String, String> values =
                params.of(exchange, script, exchange.request().hasBody() ? body.length() : -1);
        new FastCgiCall(exchange, backend, Records.requestHead(values, backend.keepsConnections()), body).start();
    }
}
