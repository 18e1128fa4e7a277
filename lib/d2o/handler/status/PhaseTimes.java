package d2o.handler.status;

import d2o.core.Exchange;
import d2o.log.LogVariables.Span;
import java.util.EnumMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/** How long the phases of ended exchanges took, in microseconds. Not for use by two threads. */
final class PhaseTimes {
    /** The phases of {@code duration-stats}, by their names in the JSON. */
    static final Map<Span, String> PHASES = Map.of(
            Span.CONNECT, "connect-time",
            Span.REQUEST_HEADER, "header-time",
            Span.REQUEST_BODY, "body-time",
            Span.REQUEST_TOTAL, "request-total-time",
            Span.PROCESS, "process-time",
            Span.RESPONSE, "response-time",
            Span.TOTAL, "duration");

    static final long LONGEST = TimeUnit.DAYS.toMicros(1);

    private final Map<Span, Histogram> phases = new EnumMap<>(Span.class);

    void add(Exchange exchange) {
        for (Span span : PHASES.keySet()) record(phase(span), span.nanos(exchange));
    }

    PhaseTimes add(PhaseTimes other) {
        other.phases.forEach((span, times) -> phase(span).add(times));
        return this;
    }

    Histogram phase(Span span) {
        return phases.computeIfAbsent(span, _ -> new Histogram(LONGEST, 2));
    }

    private static void record(Histogram histogram, OptionalLong nanos) {
        if (nanos.isPresent()) histogram.recordValue(Math.min(LONGEST, nanos.getAsLong() / 1000));
    }
}
