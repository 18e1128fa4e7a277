package d2o.core;

import java.util.OptionalLong;

/** When each step of an exchange happened. */
public final class Timeline {
    public enum Step {
        /** The first byte of the request. */
        REQUEST_BEGIN,
        REQUEST_HEADERS,
        REQUEST_END,
        RESPONSE_BEGIN,
        END,
        UPSTREAM_BEGIN,
        UPSTREAM_CONNECT,
        UPSTREAM_REQUEST_BEGIN,
        UPSTREAM_REQUEST_END,
        UPSTREAM_RESPONSE_BEGIN,
        UPSTREAM_END
    }

    private static final int STEPS = Step.values().length;

    /** In {@link System#nanoTime}; 0 for a step that has not happened. */
    private final long[] times = new long[STEPS];

    private boolean endsWhenAsked;

    /** Marks {@link Step#END} as soon as it is asked for. Most logs never ask, and reading the clock is not free. */
    void markEndWhenAsked() {
        mark(Step.END, 0);
        endsWhenAsked = true;
    }

    public void mark(Step step) {
        mark(step, System.nanoTime());
    }

    @SuppressWarnings("EnumOrdinal") // An EnumMap would box every time.
    public void mark(Step step, long nanoTime) {
        times[step.ordinal()] = nanoTime;
    }

    @SuppressWarnings("EnumOrdinal")
    public OptionalLong at(Step step) {
        if (step == Step.END && endsWhenAsked && times[step.ordinal()] == 0) mark(step);
        long time = times[step.ordinal()];
        return time == 0 ? OptionalLong.empty() : OptionalLong.of(time);
    }

    /** Empty unless both steps have happened. */
    public OptionalLong nanosBetween(Step from, Step to) {
        if (at(from).isEmpty() || at(to).isEmpty()) return OptionalLong.empty();
        return OptionalLong.of(Math.max(0, at(to).getAsLong() - at(from).getAsLong()));
    }
}
