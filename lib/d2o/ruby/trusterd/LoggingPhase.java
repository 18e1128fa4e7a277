package d2o.ruby.trusterd;

import d2o.http.Failure;
import d2o.http.Response;
import org.jruby.runtime.ThreadContext;

/** {@code logging} for a request that has ended without it: one that was streamed, abandoned or stopped. */
final class LoggingPhase extends Phases {
    private LoggingPhase(RequestContext requestContext) {
        super(requestContext);
    }

    /** Called on the loop. */
    static void startAtEnd(RequestContext requestContext) {
        if (requestContext.callbacks.logging() == null) return;
        requestContext.exchange.onEnd(() -> {
            if (!requestContext.needsLogging) return;
            Response sent = requestContext.exchange.outcome().response();
            requestContext.status = sent == null ? Failure.clientLeft().status() : sent.status();
            requestContext.contentLength = requestContext.exchange.outcome().bytesSent();
            requestContext.isSent = true;
            requestContext.workerContext.fibers.submit(new LoggingPhase(requestContext));
        });
    }

    @Override
    protected void run(ThreadContext context) {
        log(context);
    }

    @Override
    protected void fail(Failure failure) {
        if (!hasTimedOut()) post(() -> requestContext.exchange.logError(failure.detail()));
    }
}
