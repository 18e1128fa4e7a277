package d2o.upstream;

import static java.util.Objects.requireNonNull;

import d2o.metrics.Histogram;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** What has become of the requests to one backend, for as long as its upstream has it. */
final class BackendStats {
    /** How a try has ended: with a response's head, or without one. */
    enum Result {
        STATUS_1XX("1xx"),
        STATUS_2XX("2xx"),
        STATUS_3XX("3xx"),
        STATUS_4XX("4xx"),
        STATUS_5XX("5xx"),
        UNREACHABLE("unreachable"),
        TIMEOUT("timeout"),
        ERROR("error"),
        /** By the client, or by a limit of this server. */
        CANCELLED("cancelled");

        final String label;

        Result(String label) {
            this.label = label;
        }

        static Result ofStatus(int status) {
            return switch (status / 100) {
                case 1 -> STATUS_1XX;
                case 2 -> STATUS_2XX;
                case 3 -> STATUS_3XX;
                case 4 -> STATUS_4XX;
                default -> STATUS_5XX;
            };
        }
    }

    final Map<Result, LongAdder> results = new EnumMap<>(Result.class);

    /** The tries that count against the backend's health. */
    final LongAdder failures = new LongAdder();

    final Histogram responseTime = new Histogram(Histogram.secondsBounds());

    BackendStats() {
        for (Result result : Result.values()) results.put(result, new LongAdder());
    }

    void count(Result result) {
        requireNonNull(results.get(result)).increment();
    }

    long requests() {
        return results.values().stream().mapToLong(LongAdder::sum).sum();
    }
}
