package d2o.core.response;

import static io.netty.handler.codec.http.HttpHeaderNames.LOCATION;

import d2o.core.Exchange;
import d2o.http.Failure;
import d2o.http.Response;
import d2o.http.Url;

/** Follows redirects inside the server, as a client would follow them. */
public final class InternalRedirects {
    private InternalRedirects() {}

    /** As {@link Exchange#respond}, but after an internal redirect a further redirect is followed too. */
    public static void respondOrFollow(Exchange exchange, Response response) {
        int status = response.status();
        String location =
                exchange.routing().follows(status) ? response.headers().get(LOCATION) : null;
        if (location == null) {
            exchange.respond(response);
            return;
        }
        response.body().close(null);
        follow(exchange, location, status);
    }

    /** Reprocesses the request that a redirect with this status to {@code location} would bring. */
    public static void follow(Exchange exchange, String location, int status) {
        Url url;
        try {
            url = exchange.url().resolve(location);
        } catch (IllegalArgumentException e) {
            exchange.fail(Failure.server(502, "internal error", "cannot redirect internally: " + e.getMessage()));
            return;
        }
        exchange.reprocess(exchange.request().redirectedTo(url, status));
    }
}
