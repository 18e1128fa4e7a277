package d2o.loop;

import java.time.Duration;

/** The pauses between attempts: each twice as long as the last, up to a limit. */
public final class Backoff {
    private static final int USUAL_GROWTH = 128;

    private final Duration first;
    private final Duration longest;
    private Duration next;

    public Backoff(Duration first) {
        this(first, first.multipliedBy(USUAL_GROWTH));
    }

    public Backoff(Duration first, Duration longest) {
        this.first = first;
        this.longest = longest;
        this.next = first;
    }

    public Duration next() {
        Duration pause = next;
        Duration doubled = pause.multipliedBy(2);
        next = doubled.compareTo(longest) < 0 ? doubled : longest;
        return pause;
    }

    public void reset() {
        next = first;
    }
}
