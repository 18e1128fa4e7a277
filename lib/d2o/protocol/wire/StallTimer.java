package d2o.protocol.wire;

import java.time.Duration;

/** Measures how long a wait for the client has lasted, by being looked at now and then. It costs a request no timer. */
public final class StallTimer {
    private long since;

    public void noteProgress() {
        since = 0;
    }

    /** @param limit zero for none */
    public boolean hasOutlasted(Duration limit, boolean waiting, long now) {
        if (!waiting || limit.isZero()) since = 0;
        else if (since == 0) since = now;
        return since != 0 && now - since >= limit.toNanos();
    }
}
