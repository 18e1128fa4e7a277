package d2o.log;

import static java.util.stream.Collectors.joining;

import d2o.core.Connection.Tls;
import d2o.core.Exchange;
import d2o.core.Timeline.Step;
import d2o.core.attachment.UpstreamDetails;
import d2o.http.Headers;
import d2o.http.Octets;
import d2o.http.Response;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What access logs and the status page can tell of an exchange, under the names of {@code %{name}x}. */
public final class LogVariables {
    /** One thing about an exchange, running or ended. Read it on the exchange's loop. */
    @FunctionalInterface
    public interface Variable {
        /** The value as octets; null if this exchange has none. */
        @Nullable
        String of(Exchange exchange);
    }

    private LogVariables() {}

    /** A name that nobody knows gives a variable that is always absent. */
    public static Variable named(String name) {
        Interval interval = Interval.named(name.equals("total-time") ? "duration" : name);
        if (interval != null) return exchange -> seconds(interval.nanos(exchange));
        if (name.startsWith("ssl."))
            return exchange -> tls(exchange.connection().tls(), name);
        if (name.startsWith("proxy.") || name.startsWith("cache."))
            return exchange -> upstream(fetcherOf(exchange).attachment(UpstreamDetails.class), name);
        return switch (name) {
            case "connection-id" ->
                exchange -> Long.toString(exchange.connection().id());
            case "unique-id" -> Exchange::uniqueId;
            case "path-key" -> exchange -> emptyAsAbsent(exchange.routing().firstPathKey());
            case "handler" -> exchange -> emptyAsAbsent(exchange.routing().handlerName());
            case "error" -> exchange -> Octets.of(errors(exchange).collect(joining("; ")));
            case "request-header-count" -> ofRequest(Headers::size);
            case "request-header-text-bytes" -> ofRequest(Headers::textBytes);
            case "request-header-bytes" ->
                measuredOr(
                        name,
                        exchange -> Integer.toString(exchange.originalRequest().headBytes()));
            case "response-header-bytes" -> measuredOr(name, ofResponse(Response::headBytes));
            case "response-header-count" -> ofResponse(Headers::size);
            case "response-header-text-bytes" -> ofResponse(Headers::textBytes);
            default -> exchange -> exchange.transport().detail(name);
        };
    }

    /** A request variable, which a handler behind {@code H2O.next} may have set. */
    public static @Nullable String variable(Exchange exchange, String name) {
        String own = exchange.variables().get(name);
        Exchange delegate = exchange.outcome().delegate();
        return own != null || delegate == null ? own : variable(delegate, name);
    }

    /** The exchange that went to a backend on behalf of this one. */
    private static Exchange fetcherOf(Exchange exchange) {
        Exchange delegate = exchange.outcome().delegate();
        return delegate == null || exchange.attachment(UpstreamDetails.class) != null ? exchange : fetcherOf(delegate);
    }

    private static Stream<String> errors(Exchange exchange) {
        Exchange delegate = exchange.outcome().delegate();
        return Stream.concat(
                delegate == null ? Stream.empty() : errors(delegate), exchange.outcome().errors().stream());
    }

    private static @Nullable String tls(@Nullable Tls tls, String name) {
        return tls == null ? null : tls.logVariable(name);
    }

    private static @Nullable String emptyAsAbsent(String text) {
        return text.isEmpty() ? null : text;
    }

    private static @Nullable String upstream(@Nullable UpstreamDetails upstream, String name) {
        return upstream == null ? null : upstream.logVariables().apply(name);
    }

    /** The codecs of HTTP/2 and HTTP/3 do not tell how small they made a head. */
    private static Variable measuredOr(String name, Variable estimate) {
        return exchange -> {
            String measured = exchange.transport().detail(name);
            return measured == null ? estimate.of(exchange) : measured;
        };
    }

    private static Variable ofRequest(Function<Headers, Integer> measure) {
        return exchange -> measure.apply(exchange.originalRequest().headers()).toString();
    }

    private static Variable ofResponse(Function<Headers, Integer> measure) {
        return exchange -> {
            Response response = exchange.outcome().response();
            return response == null ? null : measure.apply(response.headers()).toString();
        };
    }

    private static @Nullable String seconds(OptionalLong nanos) {
        if (nanos.isEmpty()) return null;
        long micros = nanos.getAsLong() / 1000;
        return micros / 1_000_000 + "."
                + Long.toString(1_000_000 + micros % 1_000_000).substring(1);
    }

    /** The time between two steps of an exchange. */
    public enum Interval {
        /** Starts when the connection was accepted. */
        CONNECT("connect-time", null, Step.REQUEST_BEGIN),
        REQUEST_HEADER("request-header-time", Step.REQUEST_BEGIN, Step.REQUEST_HEADERS),
        REQUEST_BODY("request-body-time", Step.REQUEST_HEADERS, Step.REQUEST_END),
        REQUEST_TOTAL("request-total-time", Step.REQUEST_BEGIN, Step.REQUEST_END),
        PROCESS("process-time", Step.REQUEST_END, Step.RESPONSE_BEGIN),
        RESPONSE("response-time", Step.RESPONSE_BEGIN, Step.END),
        TOTAL("duration", Step.REQUEST_BEGIN, Step.END),
        PROXY_IDLE("proxy.idle-time", Step.REQUEST_BEGIN, Step.UPSTREAM_BEGIN),
        PROXY_CONNECT("proxy.connect-time", Step.UPSTREAM_BEGIN, Step.UPSTREAM_REQUEST_BEGIN),
        PROXY_REQUEST("proxy.request-time", Step.UPSTREAM_REQUEST_BEGIN, Step.UPSTREAM_REQUEST_END),
        PROXY_PROCESS("proxy.process-time", Step.UPSTREAM_REQUEST_END, Step.UPSTREAM_RESPONSE_BEGIN),
        PROXY_RESPONSE("proxy.response-time", Step.UPSTREAM_RESPONSE_BEGIN, Step.UPSTREAM_END),
        PROXY_TOTAL("proxy.total-time", Step.UPSTREAM_REQUEST_BEGIN, Step.UPSTREAM_END);

        private final String variableName;
        private final @Nullable Step from;
        private final Step to;

        Interval(String variableName, @Nullable Step from, Step to) {
            this.variableName = variableName;
            this.from = from;
            this.to = to;
        }

        private static @Nullable Interval named(String name) {
            for (Interval interval : values()) {
                if (interval.variableName.equals(name)) return interval;
            }
            return null;
        }

        /** Empty unless both steps have happened. */
        public OptionalLong nanos(Exchange exchange) {
            if (from != null)
                return (variableName.startsWith("proxy.") ? fetcherOf(exchange) : exchange)
                        .timeline()
                        .nanosBetween(from, to);
            OptionalLong end = exchange.timeline().at(to);
            if (end.isEmpty()) return end;
            return OptionalLong.of(
                    Math.max(0, end.getAsLong() - exchange.connection().acceptedAt()));
        }
    }
}
