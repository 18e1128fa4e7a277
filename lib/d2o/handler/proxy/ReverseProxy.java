package d2o.handler.proxy;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.client.LengthMeasuringFetcher;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.attachment.ProxyOverride;
import d2o.core.trace.CurrentSpan;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Url;
import d2o.upstream.SingleBackend;
import d2o.upstream.Upstream;
import d2o.upstream.UpstreamUrls;
import d2o.upstream.Upstreams;
import org.jspecify.annotations.Nullable;

/** Passes a request to a backend, and its answer back. */
final class ReverseProxy {
    private final Client client;
    private final Upstreams upstreams;
    private final ClientOptions options;
    private final ForwardingRules forwarding;
    private final TunnelRules tunnels;
    private final Fetcher.Decorator decorator;
    private final boolean announcesClient;
    private final boolean emitsDate;
    private final boolean resolvesLocation;

    private ReverseProxy(Scope scope, boolean ownBackend) {
        this.client = Client.of(scope);
        this.upstreams = Upstreams.of(scope);
        this.forwarding = new ForwardingRules(scope.settings(), ownBackend);
        this.tunnels = TunnelRules.from(scope.settings());
        this.decorator = ownBackend ? scope.get(Fetcher.DECORATOR) : Fetcher.DECORATOR.defaultValue();
        this.emitsDate = scope.get(ProxyDirectives.EMIT_DATE);
        this.resolvesLocation = ownBackend && !scope.get(ProxyDirectives.PRESERVE_HOST);
        this.announcesClient = ownBackend && scope.get(ProxyDirectives.PROXY_PROTOCOL);
        ClientOptions configured = ClientOptions.from(scope.settings()).withOriginAsTlsName();
        this.options = tunnels.webSockets()
                ? configured.withTunnelTimeout(scope.get(ProxyDirectives.WEBSOCKET_TIMEOUT))
                : configured;
    }

    /** Reads an upstream's URL, or the backends of one that stands inline. */
    static Handler to(Node node, Scope scope) {
        Upstreams upstreams = Upstreams.of(scope);
        if (!node.isScalar() || !UpstreamUrls.isUpstream(node.text()))
            return to(upstreams.inline(node, scope), "/", scope);
        try {
            Url url = UpstreamUrls.parse(node.text());
            return to(upstreams.named(url.authority().host()), Octets.of(url.target()), scope);
        } catch (IllegalArgumentException e) {
            throw node.error(String.valueOf(e.getMessage()));
        }
    }

    /** Reads {@code unix:/path/to/socket:/base}. */
    static Handler toSocket(Node node, Scope scope) {
        String text = node.text();
        int base = text.indexOf(":/", "unix:".length());
        String socket = base < 0 ? text : text.substring(0, base);
        if (!socket.matches("unix:[^\\]]+")) throw node.expected("unix:/path/to/socket:/base");
        try {
            Url url = Url.parse("http://[" + socket + "]" + (base < 0 ? "/" : text.substring(base + 1)));
            return to(Upstreams.of(scope).inline(url, scope), "/", scope);
        } catch (IllegalArgumentException e) {
            throw node.error(String.valueOf(e.getMessage()));
        }
    }

    /** Answers an internal redirect to a host that is not ours. */
    static Handler toRequestedHost(Scope global) {
        ReverseProxy proxy = new ReverseProxy(global, false);
        return exchange ->
                proxy.relay(exchange, proxy.toHost(exchange, exchange.url().resolve("/")));
    }

    private static Handler to(Upstream configured, String base, Scope scope) {
        ReverseProxy proxy = new ReverseProxy(scope, true);
        return exchange -> proxy.relay(exchange, proxy.chooseBackends(exchange, configured, base));
    }

    /** A script that has declined may have named other backends, or a key to choose by. */
    private Fetcher chooseBackends(Exchange exchange, Upstream configured, String base) {
        ProxyOverride override = exchange.attachment(ProxyOverride.class);
        String hashKey = override == null ? null : override.hashKey();
        Url named = override == null ? null : override.backend();
        if (named == null) return toUpstream(exchange, configured, base, hashKey);
        String name = UpstreamUrls.nameIn(named);
        if (name == null) return toHost(exchange, named);
        try {
            return toUpstream(exchange, upstreams.named(name), named.target(), hashKey);
        } catch (IllegalArgumentException e) {
            throw Failure.internal("x-fallthru-proxy-url: " + e.getMessage());
        }
    }

    private Fetcher toUpstream(Exchange exchange, Upstream upstream, String base, @Nullable String hashKey) {
        return upstream.fetcher(base, optionsFor(exchange), hashKey == null ? upstream.hashKeyOf(exchange) : hashKey);
    }

    private Fetcher toHost(Exchange exchange, Url url) {
        return new SingleBackend(client, url, optionsFor(exchange));
    }

    private ClientOptions optionsFor(Exchange exchange) {
        return announcesClient ? options.withPreamble(proxyLine(exchange.connection())) : options;
    }

    private void relay(Exchange exchange, Fetcher backends) {
        boolean tunnel = tunnels.admits(exchange.request());
        Fetcher traced = CurrentSpan.around(exchange, backends, null);
        Fetcher origin =
                new ProxyFetcher(exchange, forwarding, tunnel, new LengthMeasuringFetcher(traced, exchange.memory()));
        Body body = tunnel ? Body.EMPTY : body(exchange);
        new ProxyRelay(exchange, emitsDate, resolvesLocation)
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
