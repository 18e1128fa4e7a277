package d2o.handler.status;

import d2o.core.Exchange;
import d2o.log.LogVariables.Interval;
import java.util.EnumMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/** How long the phases of ended exchanges took, in microseconds. Not for use by two threads. */
final class PhaseTimes {
    /** The phases of {@code duration-stats}, by their names in the JSON. */
    static final Map<Interval, String> PHASES = Map.of(
            Interval.CONNECT, "connect-time",
            Interval.REQUEST_HEADER, "header-time",
            Interval.REQUEST_BODY, "body-time",
            Interval.REQUEST_TOTAL, "request-total-time",
            Interval.PROCESS, "process-time",
            Interval.RESPONSE, "response-time",
            Interval.TOTAL, "duration");

    static final long LONGEST = TimeUnit.DAYS.toMicros(1);

    private final Map<Interval, Histogram> phases = new EnumMap<>(Interval.class);

    void add(Exchange exchange) {
        for (Interval interval : PHASES.keySet()) record(phase(interval), interval.nanos(exchange));
    }

    PhaseTimes add(PhaseTimes other) {
        other.phases.forEach((interval, times) -> phase(interval).add(times));
        return this;
    }

    Histogram phase(Interval interval) {
        return phases.computeIfAbsent(interval, _ -> new Histogram(LONGEST, 2));
    }

    private static void record(Histogram histogram, OptionalLong nanos) {
        if (nanos.isPresent()) histogram.recordValue(Math.min(LONGEST, nanos.getAsLong() / 1000));
    }
}
