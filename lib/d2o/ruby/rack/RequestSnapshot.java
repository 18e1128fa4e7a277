package d2o.ruby.rack;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Host;
import d2o.core.Route;
import d2o.core.Site;
import d2o.http.Request;
import java.util.LinkedHashMap;
import java.util.Map;

/** What a script is told of its request. It is taken on the loop, as the exchange may change while a Fiber reads. */
public record RequestSnapshot(
        String uniqueId,
        Request request,
        long bodyLength,
        Site site,
        Host host,
        Route route,
        Connection connection,
        Map<String, String> variables,
        int delegationsLeft,
        int reprocessesLeft) {
    static RequestSnapshot of(Exchange exchange) {
        Map<String, String> variables = exchange.variables();
        return new RequestSnapshot(
                exchange.uniqueId(),
                exchange.request(),
                exchange.request().body().length(),
                exchange.site(),
                exchange.host(),
                exchange.route(),
                exchange.connection(),
                variables.isEmpty() ? Map.of() : new LinkedHashMap<>(variables),
                exchange.routing().delegationsLeft(),
                exchange.routing().reprocessesLeft());
    }
}
