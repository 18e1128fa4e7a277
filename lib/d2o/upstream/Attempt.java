package d2o.upstream;

import d2o.http.Failure;
import d2o.loop.Loop;
import d2o.upstream.BackendStats.Result;
import d2o.upstream.UpstreamOptions.Ejection;
import org.jspecify.annotations.Nullable;

/** One try of a request on one backend. It holds a place among the open requests, and tells on the backend's health. */
final class Attempt {
    final Backend backend;
    private final Upstream upstream;
    private final Loop loop;
    private final @Nullable Ejection rules;
    private final boolean timed;
    private final long began;

    /** Whether this try began while the backend was ejected. Only such a one can bring it back. */
    private boolean trial;

    private boolean sent;
    private boolean answered;
    private boolean done;
    private boolean counted;
    private boolean judged;

    /** Takes over a place that has been opened on {@code backend}. {@link #onDone} must follow. */
    Attempt(Upstream upstream, Loop loop, Backend backend) {
        this.upstream = upstream;
        this.loop = loop;
        this.backend = backend;
        this.rules = upstream.options.ejection();
        this.timed = loop.platform().metrics().isExported();
        this.began = timed ? System.nanoTime() : 0;
        this.trial = backend.health.isEjected();
        if (trial && rules != null) backend.health.onTrialStarted(rules);
    }

    /** The client's failures with status 503 are this server's own limits. */
    static boolean blamesBackend(Failure failure) {
        return failure.side() == Failure.Side.UPSTREAM && failure.status() != 503;
    }

    /** Whether the request may have had effects on this backend. */
    boolean wasSent() {
        return sent;
    }

    void setSent(boolean sent) {
        this.sent = sent;
    }

    /** Returns whether it is the status of a backend that works. For a short response it follows {@link #onDone}. */
    boolean onStatus(int status) {
        if (timed && !counted) backend.stats.responseTime.observeNanos(System.nanoTime() - began);
        count(Result.ofStatus(status));
        answered = true;
        if (status == 500 || (status >= 502 && status <= 504)) {
            fail("status " + status);
            return false;
        }
        if (judged) return true;
        if (trial && backend.health.readmit()) report("answers again");
        trial = false;
        if (done) backend.health.onSuccess();
        return true;
    }

    /** How a tunnel ends says nothing of the backend: most end by falling silent. */
    void onTunnel() {
        onStatus(101);
        judged = true;
        backend.health.onSuccess();
    }

    /** @param cause null if the whole response has arrived, or its reader has had enough */
    void onDone(@Nullable Throwable cause) {
        done = true;
        if (cause instanceof Failure failure && blamesBackend(failure)) {
            count(!sent ? Result.UNREACHABLE : failure.status() == 504 ? Result.TIMEOUT : Result.ERROR);
            fail(failure.summary());
        } else if (answered) {
            if (!judged) backend.health.onSuccess();
        } else if (cause != null) {
            count(Result.CANCELLED);
            if (trial) backend.health.onTrialAbandoned();
        }
        backend.closeRequest();
        upstream.queue().wakeFirst();
    }

    private void count(Result result) {
        if (!counted) backend.stats.count(result);
        counted = true;
    }

    private void fail(String reason) {
        if (judged || upstream.isClosed()) return;
        judged = true;
        backend.stats.failures.increment();
        if (trial) backend.health.onTrialFailed();
        else if (rules != null && backend.health.onFailure(rules, !sent)) report("is ejected (" + reason + ")");
    }

    /** A lone backend gets its requests all the same. */
    private void report(String event) {
        if (upstream.backends().size() > 1) upstream.log(loop, backend, event);
    }
}
