package d2o.ruby.trusterd;

import d2o.http.Failure;
import d2o.http.Response;
import java.util.function.Consumer;
import org.jruby.runtime.ThreadContext;

/** {@code fixups} and {@code logging} for a response that came from the loop. */
final class ResponsePhases extends Phases {
    private final Response pending;
    private final long length;
    private final Consumer<Response> next;

    /** Confined to the loop. */
    private boolean answered;

    private ResponsePhases(RequestContext requestContext, Response pending, Consumer<Response> next) {
        super(requestContext);
        this.pending = pending;
        this.length = pending.body().length();
        this.next = next;
    }

    /** Called on the loop. Takes ownership of {@code response}, whose headers are the request's. */
    static void start(RequestContext requestContext, Response response, Consumer<Response> next) {
        ResponsePhases responsePhases = new ResponsePhases(requestContext, response, next);
        requestContext.needsLogging = !responsePhases.logs();
        responsePhases.fibers().submit(responsePhases);
    }

    @Override
    protected void run(ThreadContext context) {
        Response response = fixUp(context, pending.status(), pending.body(), length);
        if (hasTimedOut()) return;
        post(() -> send(response));
        if (logs()) log(context);
    }

    @Override
    protected void fail(Failure failure) {
        if (hasTimedOut()) return;
        post(() -> {
            requestContext.exchange.logError(failure.detail());
            if (answered) return;
            pending.body().close(failure);
            requestContext.needsLogging = true;
            send(ErrorPages.of(failure.status()));
        });
    }

    /** A streamed response is logged at its end, when its length is known. */
    private boolean logs() {
        return length >= 0;
    }

    private void send(Response response) {
        if (answered) return;
        answered = true;
        next.accept(response);
    }
}
