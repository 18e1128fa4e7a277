package d2o.protocol.wire;

import d2o.loop.Deadline;
import d2o.loop.Loop;
import java.time.Duration;

/**
 * The timers of a multiplexed connection: the idle timeout while no stream is open, and otherwise one periodic check
 * of all streams, so that a request needs no timer of its own.
 */
public abstract class StreamTimers {
    private final Deadline idle;
    private final Deadline sweep;

    protected StreamTimers(Loop loop, Duration idleLimit, Duration sweepInterval) {
        this.idle = new Deadline(loop, idleLimit, this::onIdleTimeout);
        this.sweep = new Deadline(loop, sweepInterval, this::sweep);
    }

    public void onBusy() {
        idle.stop();
        if (!sweep.isRunning()) sweep.restart();
    }

    public void onIdle() {
        idle.restart();
    }

    public void cancel() {
        idle.cancel();
        sweep.cancel();
    }

    protected abstract boolean isIdle();

    protected abstract void onIdleTimeout();

    /** Ends the streams that have waited too long for the client. */
    protected abstract void checkStreams(long now);

    private void sweep() {
        if (!isIdle()) sweep.restart();
        checkStreams(System.nanoTime());
    }
}
