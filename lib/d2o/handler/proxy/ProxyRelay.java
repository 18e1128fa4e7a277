package d2o.handler.proxy;

import d2o.core.Exchange;
import d2o.core.FetchRelay;
import d2o.core.NoDateHeader;
import d2o.core.Preloads;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import org.jspecify.annotations.Nullable;

/** Brings a backend's hints, tunnel and response to the client that asked for them. */
final class ProxyRelay extends FetchRelay {
    private final boolean emitsDate;

    ProxyRelay(Exchange exchange, boolean emitsDate) {
        super(exchange);
        this.emitsDate = emitsDate;
    }

    @Override
    public void onInformational(int status, Headers headers) {
        // The client gets its own 100 when its body is first read.
        if (status == 100) return;
        Preloads.push(exchange, headers);
        exchange.inform(status, headers);
    }

    @Override
    public @Nullable Body onTunnel() {
        return TunnelRules.clientSide(exchange);
    }

    @Override
    public void onResponse(Response response) {
        if (!emitsDate) exchange.attach(new NoDateHeader());
        Preloads.push(exchange, response.headers());
        exchange.respondOrFollow(response);
    }
}
