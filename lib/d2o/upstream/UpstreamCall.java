package d2o.upstream;

import static java.util.Objects.requireNonNull;

import d2o.body.RewindableBody;
import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.core.Fetcher;
import d2o.core.Timeline.Step;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Target;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.metrics.Metric;
import io.netty.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** One request to an upstream: it waits for a backend with room, and tries another where that is safe and allowed. */
final class UpstreamCall extends Fetcher.ForwardingListener
        implements Fetcher.Call, Client.CompletionListener, WaitQueue.Waiter {
    private final Upstream upstream;
    private final Loop loop;
    private final String base;
    private final ClientOptions options;
    private final Request request;
    private final RetryPolicy retry;
    private final BackendSelection selection;
    private final @Nullable RewindableBody body;

    private @Nullable Attempt attempt;
    private Fetcher.Call call = Fetcher.Call.DONE;

    /** Not null while this call is in the queue. */
    private @Nullable Future<?> queueTimeout;

    private int retries;
    private boolean chargedToBudget;
    private boolean onHttp2;

    UpstreamCall(
            Upstream upstream,
            Loop loop,
            String base,
            ClientOptions options,
            @Nullable String hashKey,
            Request request,
            Fetcher.Listener listener) {
        super(listener);
        this.upstream = upstream;
        this.loop = loop;
        this.base = base;
        this.options = options;
        this.request = request;
        this.retry = upstream.options.retry();
        this.selection = new BackendSelection(upstream, loop, hashKey);
        this.body = request.hasBody() ? new RewindableBody(request.body()) : null;
    }

    UpstreamCall start() {
        upstream.retryBudget().onRequest();
        sendOrQueue(upstream.queue().length() == 0 ? selection.next() : null);
        return this;
    }

    @Override
    public void cancel() {
        leaveQueue();
        call.cancel();
        if (body != null) body.release(Failure.clientLeft());
    }

    @Override
    public @Nullable String logVariable(String name) {
        return switch (name) {
            case "proxy.upstream" -> upstream.name();
            case "proxy.tries" -> Integer.toString(selection.tries());
            default -> call.logVariable(name);
        };
    }

    @Override
    public void wake() {
        loop.execute(() -> {
            if (queueTimeout == null) return;
            Attempt next = selection.next();
            if (next == null && selection.hasCandidate()) return;
            leaveQueue();
            sendOrQueue(next);
        });
    }

    @Override
    public void onHttp2Stream(int id) {
        onHttp2 = true;
        super.onHttp2Stream(id);
    }

    @Override
    public void onStep(Step step) {
        // The client connects again only for a request that was refused unread, or that is safe to repeat.
        if (step == Step.UPSTREAM_CONNECT) attempt().setSent(false);
        if (step == Step.UPSTREAM_REQUEST_BEGIN) onSent();
        if (step != Step.UPSTREAM_BEGIN || selection.tries() == 1) super.onStep(step);
    }

    @Override
    public @Nullable Body onTunnel() {
        attempt().onTunnel();
        return super.onTunnel();
    }

    @Override
    public void onBackendDone(@Nullable Throwable cause) {
        attempt().onDone(cause);
    }

    @Override
    public void onResponse(Response response) {
        boolean worked = attempt().onStatus(response.status());
        boolean isReason = retry.covers(response.status());
        if (worked && !isReason && chargedToBudget) upstream.retryBudget().refund();
        Attempt next = isReason ? nextForRetry() : null;
        if (next == null) {
            if (body != null) body.release(null);
            super.onResponse(response);
            return;
        }
        response.body().close(null);
        noteRetry("backend " + attempt().backend.name() + ": status " + response.status(), next);
        send(next);
    }

    @Override
    public void onFailure(Failure failure) {
        if (failure.side() != Failure.Side.UPSTREAM) {
            fail(failure);
        } else if (attempt().wasSent()) {
            Attempt next = retry.covers(failure) ? nextForRetry() : null;
            if (next == null) fail(failure);
            else moveOn(failure, next);
        } else if (canRewind() && selection.hasCandidate()) {
            moveOn(failure, selection.next());
        } else {
            fail(failure);
        }
    }

    private void moveOn(Failure failure, @Nullable Attempt next) {
        noteRetry(failure.detail(), next);
        sendOrQueue(next);
    }

    private void noteRetry(String reason, @Nullable Attempt next) {
        count(UpstreamMetrics.RETRIES);
        onWarning(reason + (next == null ? "; waiting for another" : "; trying " + next.backend.name()));
    }

    /** A retry does not queue: the error in hand is better than more load on backends that are full. */
    private @Nullable Attempt nextForRetry() {
        if (!retry.allows(request, retries + 1) || !canRewind() || !selection.hasCandidate()) return null;
        // All that a hung backend held may time out at once. While others work, that is no outage to multiply.
        Attempt next = attempt().backend.health.isUp() ? null : selection.next(BackendHealth::isFaultless);
        chargedToBudget = next == null;
        if (next == null) next = nextWithinBudget();
        if (next != null) retries++;
        return next;
    }

    private @Nullable Attempt nextWithinBudget() {
        if (!upstream.retryBudget().tryTake(retry.budgetPercent())) {
            count(UpstreamMetrics.RETRIES_DENIED);
            onWarning("upstream " + upstream.name() + ": no retry, as the budget is spent");
            return null;
        }
        Attempt next = selection.next(BackendHealth::isUp);
        if (next == null) upstream.retryBudget().refund();
        return next;
    }

    private void sendOrQueue(@Nullable Attempt next) {
        UpstreamOptions.Queue limits = upstream.options.queue();
        if (next != null) send(next);
        else if (!selection.hasCandidate()) refuse("no healthy backend", describeOutage());
        else if (!upstream.queue().tryAdd(this, limits.length())) refuseAsBusy("the queue is full");
        else queueTimeout = loop.schedule(limits.timeout(), this::onQueueTimeout);
    }

    private void send(Attempt next) {
        attempt = next;
        onHttp2 = false;
        Url own = next.backend.spec.url();
        Url url = base.equals("/") ? own : new Url(own.scheme(), own.authority(), Target.join(own.target(), base));
        Request sent = body == null ? request : request.withBody(body.open());
        call = new SingleBackend(upstream.client, url, options).fetch(loop, sent, this);
    }

    /** Memory is spent on a body only while another backend may come to need it. HTTP/2 can refuse any request unread. */
    private void onSent() {
        attempt().setSent(true);
        if (body == null) return;
        boolean mayMoveOn = onHttp2 || request.isIdempotent() || retry.allows(request, retries + 1);
        if (!mayMoveOn || !selection.hasCandidate()) body.stopKeeping();
    }

    private void onQueueTimeout() {
        leaveQueue();
        refuseAsBusy(
                "none had room within " + upstream.options.queue().timeout().toMillis() + " ms");
    }

    private void leaveQueue() {
        if (queueTimeout == null) return;
        queueTimeout.cancel(false);
        queueTimeout = null;
        upstream.queue().remove(this);
    }

    private String describeOutage() {
        return upstream.backends().isEmpty() ? "it has no backends" : "their probes fail";
    }

    private void refuseAsBusy(String reason) {
        refuse("all backends are busy", "each has its max-requests, and " + reason);
    }

    private void refuse(String summary, String reason) {
        count(UpstreamMetrics.REFUSALS);
        fail(Failure.upstream(503, summary, "upstream " + upstream.name() + ": " + summary + " (" + reason + ")"));
    }

    private void fail(Failure failure) {
        if (body != null) body.release(failure);
        super.onFailure(failure);
    }

    private void count(Metric metric) {
        loop.platform().metrics().counts(metric).labels(upstream.name()).increment();
    }

    private boolean canRewind() {
        return body == null || body.canRewind();
    }

    private Attempt attempt() {
        return requireNonNull(attempt);
    }
}
