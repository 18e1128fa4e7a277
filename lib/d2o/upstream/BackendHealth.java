package d2o.upstream;

import d2o.loop.Backoff;
import d2o.upstream.UpstreamOptions.Ejection;
import org.jspecify.annotations.Nullable;

/**
 * What probes and requests have shown of one backend. All loops share it, and while the backend is well they only read
 * it. Only loops may call its synchronized methods. Those that return true have changed the state.
 */
final class BackendHealth {
    private volatile boolean down;
    private boolean probed;
    private int contraryProbes;

    /** Null unless the backend is ejected. */
    private volatile @Nullable Backoff ejection;

    private volatile long nextTrial;
    private volatile int failuresInARow;

    /** Whether its probes fail. */
    boolean isDown() {
        return down;
    }

    /** Whether its requests have failed, and none has succeeded since. */
    boolean isEjected() {
        return ejection != null;
    }

    boolean isUp() {
        return !down && ejection == null;
    }

    /** Whether it is up, and its last request has not failed. */
    boolean isFaultless() {
        return isUp() && failuresInARow == 0;
    }

    boolean isDueForRequests() {
        return ejection == null || System.nanoTime() - nextTrial >= 0;
    }

    /** A backend that has never passed a probe gets no benefit of the doubt. */
    synchronized boolean onProbe(boolean passed, HealthCheck check) {
        int needed = down ? check.rise() : probed ? check.fall() : 1;
        probed = true;
        contraryProbes = passed == down ? contraryProbes + 1 : 0;
        if (contraryProbes < needed) return false;
        contraryProbes = 0;
        down = !passed;
        if (passed) readmit();
        return true;
    }

    /** For a config that has no probes, which could never bring the backend back. */
    synchronized void forgetProbes() {
        down = false;
        probed = false;
        contraryProbes = 0;
    }

    /** One request finds out whether an ejected backend is well again. The others keep away meanwhile. */
    synchronized void onTrialStarted(Ejection rules) {
        nextTrial = System.nanoTime() + rules.maxTime().toNanos();
    }

    synchronized void onTrialFailed() {
        Backoff pauses = ejection;
        if (pauses != null) nextTrial = System.nanoTime() + pauses.next().toNanos();
    }

    /** The trial has shown nothing, so another may start. */
    synchronized void onTrialAbandoned() {
        nextTrial = System.nanoTime();
    }

    synchronized boolean readmit() {
        boolean wasEjected = ejection != null;
        ejection = null;
        failuresInARow = 0;
        return wasEjected;
    }

    void onSuccess() {
        if (failuresInARow != 0) failuresInARow = 0;
    }

    /** @param unreachable one refused connection says enough */
    synchronized boolean onFailure(Ejection rules, boolean unreachable) {
        if (ejection != null) return false;
        int failures = failuresInARow + 1;
        failuresInARow = failures;
        if (!unreachable && failures < rules.failures()) return false;
        Backoff pauses = new Backoff(rules.time(), rules.maxTime());
        nextTrial = System.nanoTime() + pauses.next().toNanos();
        ejection = pauses;
        return true;
    }
}
