package d2o.loop;

import java.time.Duration;

/** The pauses between attempts: each twice as long as the last, up to a limit. */
public final class Backoff {
    private static final int MAX_DOUBLINGS = 7;

    private final Duration first;
    private int doublings;

    public Backoff(Duration first) {
        this.first = first;
    }

    public Duration next() {
        Duration pause = first.multipliedBy(1L << doublings);
        doublings = Math.min(doublings + 1, MAX_DOUBLINGS);
        return pause;
    }

    public void reset() {
        doublings = 0;
    }
}
