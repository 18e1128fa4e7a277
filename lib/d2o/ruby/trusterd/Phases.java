package d2o.ruby.trusterd;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Response;
import d2o.ruby.fiber.Backtraces;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.RubyErrors;
import java.time.Duration;
import org.jruby.RubyProc;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Some of a request's phases, on one Fiber. Each kind of job ends with those of the last two that it can run. */
abstract sealed class Phases extends Job permits Decision, Conclusion, Epilogue {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    final Visit visit;

    Phases(Visit visit) {
        super(visit.station.fibers, visit.exchange.loop(), TIMEOUT);
        this.visit = visit;
    }

    @Override
    public final Exchange exchange() {
        return visit.exchange;
    }

    @Override
    public final String describe() {
        Request request = visit.request;
        return request.method() + " "
                + Octets.toText(request.authority() + request.target().rawPath());
    }

    /**
     * Runs {@code fixups} on a response of the visit's headers and this body. A status that is set there is only logged.
     *
     * @param length that of {@code body}, which only the loop may ask
     */
    final Response fixUp(ThreadContext context, int status, Body body, long length) {
        visit.status = status;
        visit.contentLength = Response.allowsContent(status) ? Math.max(0, length) : 0;
        Response response = new Response(status, visit.headersOut, body);
        if (!visit.callbacks.followResponse()) return sealed(response);
        addStandardHeaders(length);
        try {
            call(context, visit.callbacks.fixups());
        } catch (RaiseException e) {
            Body page = crashed(context, e, 500);
            post(() -> body.close(null));
            visit.contentLength = page.length();
            response = new Response(visit.status, visit.headersOut, page);
        }
        // The loop edits the headers that it sends, and logging may read them meanwhile.
        visit.headersOut = visit.headersOut.copy();
        return sealed(response);
    }

    final void log(ThreadContext context) {
        RubyProc logging = visit.callbacks.logging();
        if (logging == null) return;
        visit.isLogging = true;
        try {
            call(context, logging);
        } catch (RaiseException e) {
            report(context, e);
        }
    }

    /** Logs an exception, and drops what the callbacks had prepared. Returns the page to send instead. */
    final Body crashed(ThreadContext context, RaiseException exception, int status) {
        report(context, exception);
        visit.status = RubyErrors.isOverloaded(context, exception) ? 503 : status;
        visit.headersOut = new Headers();
        return ErrorPages.body(visit.status, visit.headersOut);
    }

    final void call(ThreadContext context, @Nullable RubyProc callback) {
        visit.keepMatches(context);
        if (callback != null) callback.call(context);
    }

    private void report(ThreadContext context, RaiseException exception) {
        if (hasTimedOut()) throw exception; // The watchdog has answered, and said why.
        context.setErrorInfo(context.nil);
        if (hasClientLeft() && RubyErrors.isClientLeft(context, exception)) return;
        String detail = Backtraces.describe(context, exception);
        post(() -> visit.exchange.logError(detail));
    }

    private void addStandardHeaders(long length) {
        Headers headers = visit.headersOut;
        if (!headers.contains("server")) headers.add("server", visit.dispatcher.options.serverName());
        if (!headers.contains("date")) headers.add("date", visit.date);
        if (length >= 0) headers.set("content-length", Long.toString(length));
    }

    private Response sealed(Response response) {
        visit.isSent = true;
        return response;
    }
}
