package d2o.core;

import d2o.core.Timeline.Step;
import d2o.core.attachment.UpstreamDetails;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Response;

/** Answers an exchange with the outcome of a fetch, which it cancels if the exchange ends first. */
public class FetchRelay implements Fetcher.Listener {
    protected final Exchange exchange;

    public FetchRelay(Exchange exchange) {
        this.exchange = exchange;
    }

    /** Takes ownership of the request's body. */
    public final void start(Fetcher fetcher, Request request) {
        Fetcher.Call call = fetcher.fetch(exchange.loop(), request, this);
        exchange.attach(new UpstreamDetails(call::logVariable));
        exchange.onEnd(call::cancel);
    }

    @Override
    public void onResponse(Response response) {
        exchange.respond(response);
    }

    @Override
    public void onFailure(Failure failure) {
        exchange.fail(failure);
    }

    @Override
    public final void onStep(Step step) {
        exchange.timeline().mark(step);
    }

    @Override
    public final void onWarning(String message) {
        exchange.logError(message);
    }
}
