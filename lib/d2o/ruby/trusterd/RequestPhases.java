package d2o.ruby.trusterd;

import static java.util.Objects.requireNonNull;
import static org.jruby.api.Convert.asBoolean;

import d2o.core.Exchange;
import d2o.core.response.Preloads;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Response;
import d2o.ruby.fiber.ScriptMemory;
import org.jruby.RubyProc;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** A request's first job. When Ruby makes the response, it is the only one: every phase runs in a single dispatch. */
final class RequestPhases extends Phases {
    private static final int BROKEN_SCRIPT = 503;

    /** Confined to the loop. */
    private boolean answered;

    private RequestPhases(RequestContext requestContext) {
        super(requestContext);
    }

    /** Called on the loop. */
    static void start(RequestContext requestContext) {
        RequestPhases requestPhases = new RequestPhases(requestContext);
        requestContext.exchange.onEnd(requestPhases::exchangeEnded);
        requestPhases.fibers().submit(requestPhases);
    }

    @Override
    protected void run(ThreadContext context) {
        Body body;
        try {
            body = isCancelled() ? null : decide(context);
        } catch (RaiseException e) {
            body = crashed(context, e, 500);
        }
        if (hasTimedOut()) return;
        if (body == null || hasClientLeft()) {
            post(this::handOver);
            return;
        }
        Response response = fixUp(context, requestContext.status, body, body.length());
        if (hasTimedOut()) return;
        boolean logs = !hasClientLeft();
        post(() -> respond(response, logs));
        if (logs) log(context);
    }

    @Override
    protected void fail(Failure failure) {
        if (hasTimedOut()) return;
        post(() -> {
            requestContext.exchange.logError(failure.detail());
            releaseExchange();
            respond(ErrorPages.of(failure.status()), false);
        });
    }

    /** Returns the content, or null if that is up to the upstream or a file. */
    private @Nullable Body decide(ThreadContext context) {
        ScriptMemory.admit(context, this);
        if (!requestContext.hasGoodPath) return errorPage(Dispatcher.BAD_PATH);
        call(context, requestContext.callbacks.mapToStorage());
        call(context, requestContext.callbacks.accessChecker());
        if (requestContext.status != 0 && requestContext.status != 200) return errorPage(requestContext.status);
        if (goesUpstream()) return null;
        if (requestContext.script != RequestContext.Script.NONE) return runScript(context);
        RubyProc content = requestContext.content != null
                ? requestContext.content
                : requestContext.workerContext.takeLooseContent();
        if (content == null) return null;
        countTowards(context, content.getBlock().getBody());
        requestContext.status = 200;
        content.call(context);
        return output();
    }

    private Body runScript(ThreadContext context) {
        requestContext.status = 200;
        try {
            countTowards(context, requestContext.script); // Not by file name, which the client picks.
            requestContext.workerContext.server.callMethod(
                    context, "run_script", asBoolean(context, requestContext.script == RequestContext.Script.SHARED));
            return output();
        } catch (RaiseException e) {
            return crashed(context, e, BROKEN_SCRIPT);
        }
    }

    private Body output() {
        return requestContext.status / 100 == 2 ? requestContext.takeOutput() : errorPage(requestContext.status);
    }

    private Body errorPage(int status) {
        requestContext.status = status;
        return ErrorPages.body(status, requestContext.headersOut);
    }

    private boolean goesUpstream() {
        return requestContext.dispatcher.options.upstream()
                && requestContext.upstream != null
                && requestContext.upstream.host != null;
    }

    // On the loop.

    private void respond(Response response, boolean logged) {
        if (answered) {
            response.body().close(null);
            return;
        }
        answered = true;
        requestContext.isConcluded = true;
        Preloads.push(requestContext.exchange, response.headers());
        requestContext.exchange.respond(response);
        if (!logged) LoggingPhase.startAtEnd(requestContext);
    }

    private void handOver() {
        if (answered) return;
        answered = true;
        Exchange exchange = requestContext.exchange;
        LoggingPhase.startAtEnd(requestContext);
        if (exchange.isEnded()) return;
        try {
            if (goesUpstream()) new UpstreamRequest(requestContext, requireNonNull(requestContext.upstream)).start();
            else requestContext.dispatcher.sendFile(exchange, requestContext.filename());
        } catch (RuntimeException e) {
            exchange.fail(Failure.of(e));
        }
    }

    private void exchangeEnded() {
        if (!answered) clientLeft();
    }
}
