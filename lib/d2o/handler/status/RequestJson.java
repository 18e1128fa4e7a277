package d2o.handler.status;

import com.google.gson.JsonObject;
import d2o.core.Connection.Address;
import d2o.core.Exchange;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.log.LogVariables;
import d2o.log.LogVariables.Variable;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A request in flight, as H2O's status JSON describes one. */
final class RequestJson {
    private static final DateTimeFormatter AT =
            DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss.SSSSSSxx").withZone(ZoneId.systemDefault());

    private static final List<Map.Entry<String, Variable>> VARIABLES = Stream.of(
                    "connect-time",
                    "request-header-time",
                    "request-body-time",
                    "request-total-time",
                    "process-time",
                    "response-time",
                    "connection-id",
                    "ssl.protocol-version",
                    "ssl.session-reused",
                    "ssl.cipher",
                    "ssl.cipher-bits",
                    "ssl.session-ticket",
                    "ssl.server-name",
                    "http1.request-index",
                    "http2.stream-id",
                    "http2.priority.received.exclusive",
                    "http2.priority.received.parent",
                    "http2.priority.received.weight",
                    "http2.priority.actual.parent",
                    "http2.priority.actual.weight")
            .map(name -> Map.entry(name, LogVariables.named(name)))
            .toList();

    private RequestJson() {}

    static JsonObject of(Exchange exchange) {
        Request request = exchange.originalRequest();
        Address client = exchange.connection().remote();
        JsonObject json = new JsonObject();
        put(json, "host", client == null ? null : client.host());
        put(json, "user", exchange.variables().get("REMOTE_USER"));
        put(json, "at", AT.format(exchange.began()));
        put(json, "method", request.method());
        put(json, "path", request.target().rawPath());
        put(json, "query", request.target().querySuffix());
        put(json, "protocol", request.version().text());
        put(json, "referer", request.headers().get("referer"));
        put(json, "user-agent", request.headers().get("user-agent"));
        VARIABLES.forEach(
                variable -> put(json, variable.getKey(), variable.getValue().of(exchange)));
        put(json, "authority", exchange.request().authority());
        return json;
    }

    private static void put(JsonObject json, String key, @Nullable String octets) {
        json.addProperty(key, octets == null ? null : Octets.toTextOrLatin1(octets));
    }
}
