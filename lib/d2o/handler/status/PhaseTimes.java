package d2o.handler.status;

import d2o.core.Exchange;
import d2o.core.LogVariables.Span;
import d2o.http.Response;
import java.util.EnumMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/** Sums up ended exchanges, with times in microseconds. Not for use by two threads. */
final class RequestTotals {
    /** The phases of {@code duration-stats}, by their names in the JSON. */
    static final Map<Span, String> PHASES = Map.of(
            Span.CONNECT, "connect-time",
            Span.REQUEST_HEADER, "header-time",
            Span.REQUEST_BODY, "body-time",
            Span.REQUEST_TOTAL, "request-total-time",
            Span.PROCESS, "process-time",
            Span.RESPONSE, "response-time",
            Span.TOTAL, "duration");

    private static final long LONGEST = TimeUnit.DAYS.toMicros(1);

    /** By the first digit of the status; 0 for those that got no response. */
    private final long[] byClass = new long[10];

    /** Coarse, because the page fetches every bucket each second. */
    private final Histogram latency = new Histogram(LONGEST, 1);

    private final Map<Span, Histogram> phases = new EnumMap<>(Span.class);

    void count(Exchange exchange) {
        Response response = exchange.outcome().response();
        byClass[response == null ? 0 : response.status() / 100 % 10]++;
        record(latency, Span.TOTAL.nanos(exchange));
    }

    void timePhases(Exchange exchange) {
        for (Span span : PHASES.keySet()) record(phase(span), span.nanos(exchange));
    }

    RequestTotals add(RequestTotals other) {
        for (int i = 0; i < byClass.length; i++) byClass[i] += other.byClass[i];
        latency.add(other.latency);
        other.phases.forEach((span, times) -> phase(span).add(times));
        return this;
    }

    long responses(int firstDigit) {
        return byClass[firstDigit];
    }

    Histogram latency() {
        return latency;
    }

    Histogram phase(Span span) {
        return phases.computeIfAbsent(span, _ -> new Histogram(LONGEST, 2));
    }

    private static void record(Histogram histogram, OptionalLong nanos) {
        if (nanos.isPresent()) histogram.recordValue(Math.min(LONGEST, nanos.getAsLong() / 1000));
    }
}
