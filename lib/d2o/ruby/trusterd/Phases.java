package d2o.ruby.trusterd;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Response;
import d2o.ruby.errors.Backtraces;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.Job;
import java.time.Duration;
import org.jruby.RubyProc;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Some of a request's phases, on one Fiber. Each kind of job ends with those of the last two that it can run. */
abstract sealed class Phases extends Job permits RequestPhases, ResponsePhases, LoggingPhase {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    final RequestContext requestContext;

    Phases(RequestContext requestContext) {
        super(requestContext.workerContext.fibers, requestContext.exchange.loop(), TIMEOUT);
        this.requestContext = requestContext;
    }

    @Override
    public final Exchange exchange() {
        return requestContext.exchange;
    }

    @Override
    public final String describe() {
        Request request = requestContext.request;
        return request.method() + " "
                + Octets.toText(request.authority() + request.target().rawPath());
    }

    /**
     * Runs {@code fixups} on a response of the request's headers and this body. A status that is set there is only logged.
     *
     * @param length that of {@code body}, which only the loop may ask
     */
    final Response fixUp(ThreadContext context, int status, Body body, long length) {
        requestContext.status = status;
        requestContext.contentLength = Response.allowsContent(status) ? Math.max(0, length) : 0;
        Response response = new Response(status, requestContext.headersOut, body);
        if (!requestContext.callbacks.followResponse()) return sealed(response);
        addStandardHeaders(length);
        try {
            call(context, requestContext.callbacks.fixups());
        } catch (RaiseException e) {
            Body page = crashed(context, e, 500);
            post(() -> body.close(null));
            requestContext.contentLength = page.length();
            response = new Response(requestContext.status, requestContext.headersOut, page);
        }
        // The loop edits the headers that it sends, and logging may read them meanwhile.
        requestContext.headersOut = requestContext.headersOut.copy();
        return sealed(response);
    }

    final void log(ThreadContext context) {
        RubyProc logging = requestContext.callbacks.logging();
        if (logging == null) return;
        requestContext.isLogging = true;
        try {
            call(context, logging);
        } catch (RaiseException e) {
            report(context, e);
        }
    }

    /** Logs an exception, and drops what the callbacks had prepared. Returns the page to send instead. */
    final Body crashed(ThreadContext context, RaiseException exception, int status) {
        report(context, exception);
        requestContext.status = RubyErrors.isOverloaded(context, exception) ? 503 : status;
        requestContext.headersOut = new Headers();
        return ErrorPages.body(requestContext.status, requestContext.headersOut);
    }

    final void call(ThreadContext context, @Nullable RubyProc callback) {
        requestContext.keepMatches(context);
        if (callback != null) callback.call(context);
    }

    private void report(ThreadContext context, RaiseException exception) {
        if (hasTimedOut()) throw exception; // The watchdog has answered, and said why.
        context.setErrorInfo(context.nil);
        if (hasClientLeft() && RubyErrors.isClientLeft(context, exception)) return;
        String detail = Backtraces.describe(context, exception);
        post(() -> requestContext.exchange.logError(detail));
    }

    private void addStandardHeaders(long length) {
        Headers headers = requestContext.headersOut;
        if (!headers.contains("server")) headers.add("server", requestContext.dispatcher.options.serverName());
        if (!headers.contains("date")) headers.add("date", requestContext.date);
        if (length >= 0) headers.set("content-length", Long.toString(length));
    }

    private Response sealed(Response response) {
        requestContext.isSent = true;
        return response;
    }
}
