package d2o.handler.proxy;

import static d2o.config.Level.GLOBAL;
import static d2o.config.Level.PATH;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.FetchRelay;
import d2o.core.Handler;
import d2o.core.settings.Setting;
import d2o.http.Authority;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import org.jspecify.annotations.Nullable;

/** A forward proxy: answers CONNECT with a tunnel to the host that it names, and declines other requests. */
public final class ConnectProxy implements Handler {
    private static final Setting<Boolean> EMIT_STATUS = Setting.withDefault(false);
    private static final Setting<String> IDENTITY = Setting.withDefault("d2o");

    public static final Feature FEATURE = Feature.of(
            "Forward proxy",
            Directive.named("proxy.connect")
                    .at(PATH)
                    .doc("Answers CONNECT, on the path `/`, with a TCP tunnel. Each rule is `+` or `-`, then `*` or"
                            + " `address[/bits]`, then optionally `:port` or `:low-high`. The first rule that matches"
                            + " the resolved address decides. Default: refuse.")
                    .example("proxy.connect: [\"-127.0.0.0/8\", \"-[::1]\", \"+*:443\"]")
                    .handler(ConnectProxy::new),
            Directive.named("proxy.connect.emit-proxy-status")
                    .alias("proxy.connect.proxy-status")
                    .doc("Says in a `proxy-status` header (RFC 9209) how a CONNECT went. Default: `OFF`.")
                    .example("proxy.connect.emit-proxy-status: ON")
                    .sets(EMIT_STATUS, Node::flag),
            Directive.named("proxy.proxy-status.identity")
                    .alias("proxy-status.identity")
                    .at(GLOBAL)
                    .doc("This server's name in `proxy-status`. Default: `d2o`.")
                    .example("proxy.proxy-status.identity: edge-1")
                    .sets(IDENTITY, ConnectProxy::identity));

    private final Client client;
    private final ClientOptions options;
    private final @Nullable String identity;

    private ConnectProxy(Node rules, Scope scope) {
        this.client = Client.of(scope);
        this.options = ClientOptions.from(scope.settings()).withDirectTunnel(new DestinationRules(rules));
        this.identity = scope.get(EMIT_STATUS) ? scope.get(IDENTITY) : null;
    }

    @Override
    public void handle(Exchange exchange) {
        if (!TunnelRules.isConnect(exchange.request())) {
            exchange.next();
            return;
        }
        Authority destination = Authority.parse(exchange.request().authority());
        if (destination == null || destination.port() <= 0 || destination.unixPath() != null) {
            exchange.fail(Failure.client(400, "CONNECT needs a host and a port"));
            return;
        }
        Url url = new Url("http", destination, "/");
        Request request = Request.of("CONNECT", url, new Headers(), Body.EMPTY);
        new TunnelRelay(exchange).start(client.to(url, options), request);
    }

    /** A token as it is, and anything else as a string (RFC 8941, 3.3). */
    private static String identity(Node node) {
        String name = node.text();
        if (!name.matches("[ -~]+")) throw node.expected("a name in printable ASCII");
        return name.matches("[A-Za-z][\\w.:/-]*") ? name : '"' + name.replaceAll("[\\\\\"]", "\\\\$0") + '"';
    }

    private final class TunnelRelay extends FetchRelay {
        TunnelRelay(Exchange exchange) {
            super(exchange);
        }

        @Override
        public @Nullable Body onTunnel() {
            return TunnelRules.clientSide(exchange);
        }

        @Override
        public void onResponse(Response response) {
            exchange.respond(identity == null ? response : response.header("proxy-status", identity));
        }

        @Override
        public void onFailure(Failure failure) {
            if (failure.status() != 403) exchange.logError(failure.detail());
            Response error = exchange.error(failure.status(), failure.summary());
            if (identity != null) error.header("proxy-status", identity + "; error=" + errorType(failure));
            exchange.respond(error);
        }

        private static String errorType(Failure failure) {
            return switch (failure.summary()) {
                case "destination prohibited" -> "destination_ip_prohibited";
                case "name resolution failure" -> "dns_error";
                case "connection refused" -> "connection_refused";
                case "connection timeout" -> "connection_timeout";
                case "too many connections" -> "connection_limit_reached";
                default -> "destination_unavailable";
            };
        }
    }
}
