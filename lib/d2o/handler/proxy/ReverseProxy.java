package d2o.handler.proxy;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.config.Scope;
import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.ProxyOverride;
import d2o.http.Body;
import d2o.http.Request;
import d2o.http.Url;

/** Passes a request to a backend, and its answer back. */
final class ReverseProxy {
    private final Client client;
    private final ClientOptions options;
    private final ForwardingRules forwarding;
    private final TunnelRules tunnels;
    private final Fetcher.Decorator decorator;
    private final boolean announcesClient;
    private final boolean emitsDate;

    private ReverseProxy(Scope scope, boolean ownBackend) {
        this.client = Client.of(scope);
        this.forwarding = new ForwardingRules(scope.settings(), ownBackend);
        this.tunnels = TunnelRules.from(scope.settings());
        this.decorator = ownBackend ? scope.get(Fetcher.DECORATOR) : Fetcher.DECORATOR.defaultValue();
        this.emitsDate = scope.get(ProxyDirectives.EMIT_DATE);
        this.announcesClient = ownBackend && scope.get(ProxyDirectives.PROXY_PROTOCOL);
        ClientOptions configured = ClientOptions.from(scope.settings()).withOriginAsTlsName();
        this.options = tunnels.webSockets()
                ? configured.withTunnelTimeout(scope.get(ProxyDirectives.WEBSOCKET_TIMEOUT))
                : configured;
    }

    static Handler to(LoadBalancer backends, Scope scope) {
        ReverseProxy proxy = new ReverseProxy(scope, true);
        return exchange -> {
            ProxyOverride override = exchange.attachment(ProxyOverride.class);
            Url named = override == null ? null : override.backend();
            proxy.relay(exchange, named == null ? backends : LoadBalancer.of(named));
        };
    }

    /** Answers an internal redirect to a host that is not ours. */
    static Handler toRequestedHost(Scope global) {
        ReverseProxy proxy = new ReverseProxy(global, false);
        return exchange -> proxy.relay(exchange, LoadBalancer.of(exchange.url().resolve("/")));
    }

    private void relay(Exchange exchange, LoadBalancer backends) {
        boolean tunnel = tunnels.admits(exchange.request());
        ClientOptions chosen = announcesClient ? options.withPreamble(proxyLine(exchange.connection())) : options;
        Fetcher balanced =
                (loop, request, listener) -> new BalancedCall(loop, backends, request, listener).start(client, chosen);
        Fetcher origin = new ProxyFetcher(exchange, forwarding, tunnel, balanced);
        Body body = tunnel ? Body.EMPTY : body(exchange);
        new ProxyRelay(exchange, emitsDate)
                .start(
                        tunnel ? origin : decorator.decorate(exchange, origin),
                        exchange.request().withBody(body));
    }

    /** After an internal redirect a 307 is followed inside the server, which sends the body once more. */
    private static Body body(Exchange exchange) {
        Request request = exchange.request();
        return exchange.routing().isDelegated() && request.hasBody()
                ? exchange.keepBody().from(0)
                : request.body();
    }

    /** The header of the PROXY protocol, version 1. */
    private static String proxyLine(Connection connection) {
        Connection.Address from = connection.remote();
        Connection.Address to = connection.local();
        if (from == null || to == null || isIpv6(from) != isIpv6(to)) return "PROXY UNKNOWN\r\n";
        String family = isIpv6(from) ? "TCP6" : "TCP4";
        return "PROXY " + family + " " + from.host() + " " + to.host() + " " + from.port() + " " + to.port() + "\r\n";
    }

    private static boolean isIpv6(Connection.Address address) {
        return address.host().contains(":");
    }
}
