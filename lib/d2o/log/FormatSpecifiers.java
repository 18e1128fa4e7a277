package d2o.log;

import d2o.core.Connection.Address;
import d2o.core.Exchange;
import d2o.core.trace.CurrentSpan;
import d2o.core.trace.Span;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.log.LogVariables.Variable;
import io.netty.util.AsciiString;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What each {@code %} specifier of an access log stands for, apart from those that {@link LogFormat} spells itself. */
final class FormatSpecifiers {
    private FormatSpecifiers() {}

    /** Null if there is no such specifier. */
    static @Nullable Variable plain(String letter) {
        return switch (letter) {
            case "h" -> exchange -> host(exchange.connection().remote());
            case "A" -> exchange -> host(exchange.connection().local());
            case "p" -> exchange -> port(exchange.connection().local());
            case "m" -> request(Request::method);
            case "U" -> request(request -> request.target().rawPath());
            case "q" -> request(request -> request.target().querySuffix());
            case "H" -> request(request -> request.version().text());
            case "V" -> FormatSpecifiers::authority;
            case "v" -> exchange -> exchange.host().name().toString();
            case "l", "e" -> _ -> null;
            case "u" -> exchange -> LogVariables.variable(exchange, "REMOTE_USER");
            default -> null;
        };
    }

    /**
     * As {@link #plain}, for the form <code>%{name}letter</code>.
     *
     * @param first whether it asks for the response from before any internal redirect
     */
    static @Nullable Variable named(String name, String letter, boolean first) {
        return switch (letter) {
            case "i" -> requestHeader(name);
            case "o" -> exchange -> responseHeader(response(exchange, first), name);
            case "e" -> exchange -> LogVariables.variable(exchange, name);
            case "x" -> name.equals("trace-id") ? FormatSpecifiers::traceId : LogVariables.named(name);
            case "p" ->
                switch (name) {
                    case "local" -> exchange -> port(exchange.connection().local());
                    case "remote" -> exchange -> port(exchange.connection().remote());
                    default -> null;
                };
            default -> null;
        };
    }

    private static Variable request(Function<Request, @Nullable String> part) {
        return exchange -> part.apply(exchange.originalRequest());
    }

    private static @Nullable String host(@Nullable Address address) {
        return address == null ? null : address.host();
    }

    private static @Nullable String port(@Nullable Address address) {
        return address == null ? null : Integer.toString(address.port());
    }

    /** Two fields are not kept among a request's headers. */
    private static Variable requestHeader(String name) {
        if (Headers.same(name, "host"))
            return request(request -> request.authority().isEmpty() ? null : request.authority());
        if (Headers.same(name, "content-length")) {
            return request(request -> request.hasBody() && request.body().length() >= 0
                    ? Long.toString(request.body().length())
                    : null);
        }
        AsciiString lowerName = new AsciiString(name).toLowerCase();
        return exchange -> exchange.originalRequest().headers().get(lowerName);
    }

    private static @Nullable String responseHeader(@Nullable Response response, String name) {
        if (response == null || !response.headers().contains(name)) return null;
        Headers headers = response.headers();
        return Headers.same(name, "set-cookie") ? String.join(", ", headers.getAll(name)) : headers.get(name);
    }

    private static @Nullable String traceId(Exchange exchange) {
        Span span = CurrentSpan.of(exchange);
        return span == null ? null : span.traceId();
    }

    private static String authority(Exchange exchange) {
        String requested = exchange.originalRequest().authority();
        return requested.isEmpty() ? exchange.host().name().toString() : requested;
    }

    /** An exchange that ended unanswered has the status of what ended it. */
    static int status(Exchange exchange, boolean first) {
        Response response = response(exchange, first);
        if (response != null) return response.status();
        Throwable cause = exchange.outcome().endCause();
        return (cause == null ? Failure.clientLeft() : Failure.of(cause)).status();
    }

    private static @Nullable Response response(Exchange exchange, boolean first) {
        return first ? exchange.outcome().firstResponse() : exchange.outcome().response();
    }
}
