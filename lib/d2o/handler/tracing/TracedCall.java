package d2o.handler.tracing;

import d2o.core.Fetcher;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.Loop;
import org.jspecify.annotations.Nullable;

/** The span of one upstream call, with all its tries. It ends when the response's head has come. */
final class TracedCall extends Fetcher.ForwardingListener implements Fetcher.Call {
    private final SdkSpan span;
    private Fetcher.Call call = DONE;
    private long tries;

    TracedCall(SdkSpan span, @Nullable Url destination, Fetcher.Listener next) {
        super(next);
        this.span = span;
        if (destination != null) setServer(destination);
    }

    /** Takes ownership of the request's body. */
    Fetcher.Call start(Fetcher fetcher, Loop loop, Request request) {
        if (span.isRecording()) span.describe(request);
        call = fetcher.fetch(loop, request.withHeaders(TraceHeaders.naming(span.context(), request.headers())), this);
        return this;
    }

    @Override
    public void onBackend(Url backend) {
        setServer(backend);
        if (tries > 0) span.set("http.request.resend_count", tries);
        tries++;
        super.onBackend(backend);
    }

    @Override
    public void onResponse(Response response) {
        span.set(SdkSpan.STATUS, (long) response.status());
        end(response.status() >= 400 ? Integer.toString(response.status()) : null);
        super.onResponse(response);
    }

    @Override
    public void onFailure(Failure failure) {
        end(failure.summary());
        super.onFailure(failure);
    }

    @Override
    public void cancel() {
        if (span.isRecording()) span.set("d2o.cancelled", true);
        end(null);
        call.cancel();
    }

    @Override
    public @Nullable String logVariable(String name) {
        return call.logVariable(name);
    }

    private void setServer(Url url) {
        String socket = url.authority().unixPath();
        span.set("server.address", socket == null ? url.authority().host() : socket);
        if (socket == null && url.scheme().startsWith("http")) span.set("server.port", (long) url.port());
    }

    private void end(@Nullable String error) {
        if (span.isRecording()) span.end(error, System.nanoTime());
    }
}
