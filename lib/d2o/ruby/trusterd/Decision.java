package d2o.ruby.trusterd;

import static java.util.Objects.requireNonNull;
import static org.jruby.api.Convert.asBoolean;

import d2o.core.Exchange;
import d2o.core.Preloads;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Response;
import d2o.ruby.fiber.ScriptMemory;
import org.jruby.RubyProc;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** A request's first job. When Ruby makes the response, it is the only one: every phase runs in a single dispatch. */
final class Decision extends Phases {
    private static final int BROKEN_SCRIPT = 503;

    /** Confined to the loop. */
    private boolean answered;

    private Decision(Visit visit) {
        super(visit);
    }

    /** Called on the loop. */
    static void start(Visit visit) {
        Decision decision = new Decision(visit);
        visit.exchange.onEnd(decision::exchangeEnded);
        decision.fibers().submit(decision);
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
        Response response = fixUp(context, visit.status, body, body.length());
        if (hasTimedOut()) return;
        boolean logs = !hasClientLeft();
        post(() -> respond(response, logs));
        if (logs) log(context);
    }

    @Override
    protected void fail(Failure failure) {
        if (hasTimedOut()) return;
        post(() -> {
            visit.exchange.logError(failure.detail());
            releaseExchange();
            respond(ErrorPages.of(failure.status()), false);
        });
    }

    /** Returns the content, or null if that is up to the upstream or a file. */
    private @Nullable Body decide(ThreadContext context) {
        ScriptMemory.admit(context, this);
        if (!visit.hasGoodPath) return errorPage(Dispatcher.BAD_PATH);
        call(context, visit.callbacks.mapToStorage());
        call(context, visit.callbacks.accessChecker());
        if (visit.status != 0 && visit.status != 200) return errorPage(visit.status);
        if (goesUpstream()) return null;
        if (visit.script != Visit.Script.NONE) return runScript(context);
        RubyProc content = visit.content != null ? visit.content : visit.station.takeLooseContent();
        if (content == null) return null;
        countTowards(context, content.getBlock().getBody());
        visit.status = 200;
        content.call(context);
        return output();
    }

    private Body runScript(ThreadContext context) {
        visit.status = 200;
        try {
            countTowards(context, visit.script); // Not by file name, which the client picks.
            visit.station.server.callMethod(
                    context, "run_script", asBoolean(context, visit.script == Visit.Script.SHARED));
            return output();
        } catch (RaiseException e) {
            return crashed(context, e, BROKEN_SCRIPT);
        }
    }

    private Body output() {
        return visit.status / 100 == 2 ? visit.takeOutput() : errorPage(visit.status);
    }

    private Body errorPage(int status) {
        visit.status = status;
        return ErrorPages.body(status, visit.headersOut);
    }

    private boolean goesUpstream() {
        return visit.dispatcher.options.upstream() && visit.upstream != null && visit.upstream.host != null;
    }

    // On the loop.

    private void respond(Response response, boolean logged) {
        if (answered) {
            response.body().close(null);
            return;
        }
        answered = true;
        visit.isConcluded = true;
        Preloads.push(visit.exchange, response.headers());
        visit.exchange.respond(response);
        if (!logged) Epilogue.startAtEnd(visit);
    }

    private void handOver() {
        if (answered) return;
        answered = true;
        Exchange exchange = visit.exchange;
        Epilogue.startAtEnd(visit);
        if (exchange.isEnded()) return;
        try {
            if (goesUpstream()) new Relay(visit, requireNonNull(visit.upstream)).start();
            else visit.dispatcher.sendFile(exchange, visit.filename());
        } catch (RuntimeException e) {
            exchange.fail(Failure.of(e));
        }
    }

    private void exchangeEnded() {
        if (!answered) clientLeft();
    }
}
