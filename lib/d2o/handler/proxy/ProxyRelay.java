package d2o.handler.proxy;

import d2o.core.Exchange;
import d2o.core.FetchRelay;
import d2o.core.attachment.NoDateHeader;
import d2o.core.response.InternalRedirects;
import d2o.core.response.Preloads;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.http.Url;
import org.jspecify.annotations.Nullable;

/** Brings a backend's hints, tunnel and response to the client that asked for them. */
final class ProxyRelay extends FetchRelay {
    private final boolean emitsDate;
    private final boolean resolvesLocation;
    private @Nullable Url backend;

    /** @param resolvesLocation whether a relative {@code location} means the backend, and not the client's host */
    ProxyRelay(Exchange exchange, boolean emitsDate, boolean resolvesLocation) {
        super(exchange);
        this.emitsDate = emitsDate;
        this.resolvesLocation = resolvesLocation;
    }

    @Override
    public void onBackend(Url chosen) {
        backend = chosen;
    }

    @Override
    public void onInformational(int status, Headers headers) {
        Preloads.push(exchange, headers);
        // The client gets its own 100 when its body is first read.
        if (status != 100) exchange.inform(status, headers);
    }

    @Override
    public @Nullable Body onTunnel() {
        return TunnelRules.clientSide(exchange);
    }

    @Override
    public void onResponse(Response response) {
        if (!emitsDate) exchange.attach(new NoDateHeader());
        Preloads.push(exchange, response.headers());
        if (resolvesLocation && backend != null && exchange.routing().follows(response.status())) {
            LocationRewriter.resolve(response.headers(), backend, exchange);
        }
        InternalRedirects.respondOrFollow(exchange, response);
    }
}
