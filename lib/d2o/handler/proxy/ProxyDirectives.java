package d2o.handler.proxy;

import static d2o.config.Level.EXTENSION;
import static d2o.config.Level.GLOBAL;
import static d2o.config.Level.HOST;
import static d2o.config.Level.PATH;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.HeaderRules;
import d2o.config.Node;
import d2o.core.CoreSettings;
import d2o.core.settings.Setting;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** The directives of the reverse proxy. */
public final class ProxyDirectives {
    static final Setting<Boolean> PRESERVE_HOST = Setting.withDefault(false);
    static final Setting<Boolean> EMIT_FORWARDED = Setting.withDefault(true);
    static final Setting<Boolean> EMIT_VIA = Setting.withDefault(true);
    static final Setting<Boolean> PRESERVE_FORWARDED_PROTO = Setting.withDefault(false);
    static final Setting<Boolean> EMIT_DATE = Setting.withDefault(true);
    static final Setting<Boolean> FORWARD_CLOSE = Setting.withDefault(false);
    static final Setting<Expect> EXPECT = Setting.withDefault(Expect.OFF);
    static final Setting<HeaderRules> HEADER_RULES = Setting.withDefault(HeaderRules.NONE);
    static final Setting<Boolean> WEBSOCKET = Setting.withDefault(false);
    static final Setting<Duration> WEBSOCKET_TIMEOUT = Setting.withDefault(Duration.ofMinutes(5));
    static final Setting<Boolean> TUNNEL = Setting.withDefault(false);
    static final Setting<Boolean> PROXY_PROTOCOL = Setting.withDefault(false);

    /** When a backend is asked for a {@code 100 Continue} before it gets a body. */
    enum Expect {
        OFF,
        ON,
        FORWARD
    }

    private static final List<Directive> ROUTING = List.of(
            Directive.named("proxy.reverse.url")
                    .at(PATH)
                    .doc("Passes requests to a backend: `http://host:port/base`, `https://...` or"
                            + " `http://[unix:/run/app.sock]/base`. For several, give `upstream://NAME/base`, a list of"
                            + " backends, or the mapping of an [upstream](upstreams.md). Default: round-robin, with"
                            + " weights of 1.")
                    .example("proxy.reverse.url: http://127.0.0.1:3000/")
                    .lastHandler(ReverseProxy::to),
            Directive.named("proxy.reverse.path")
                    .at(PATH)
                    .doc("Passes requests to a Unix socket, spelt `unix:SOCKET:/base`. Default base: `/`.")
                    .example("proxy.reverse.path: unix:/tmp/nginx.sock:/")
                    .lastHandler(ReverseProxy::toSocket),
            Directive.named("proxy.websocket")
                    .doc(
                            "Relays WebSockets. Otherwise a handshake is passed on as an ordinary request. Default: `OFF`.")
                    .example("proxy.websocket: ON")
                    .sets(WEBSOCKET, Node::flag),
            Directive.named("proxy.websocket.timeout")
                    .doc("Under `proxy.websocket`, the milliseconds that a tunnel may be silent both ways."
                            + " 0 for no limit. Default: 300000.")
                    .example("proxy.websocket.timeout: 60000")
                    .sets(WEBSOCKET_TIMEOUT, Node::timeLimit),
            Directive.named("proxy.tunnel")
                    .doc("Relays CONNECT and every upgrade but h2c. A tunnel may be silent for `proxy.timeout.io`."
                            + " Default: `OFF`.")
                    .example("proxy.tunnel: ON")
                    .sets(TUNNEL, Node::flag),
            Directive.named("proxy.proxy-protocol")
                    .doc("Starts each connection to the backend with a PROXY line (version 1) that names the client."
                            + " Default: `OFF`.")
                    .example("proxy.proxy-protocol: ON")
                    .sets(PROXY_PROTOCOL, Node::flag));

    private static final List<Directive> FIELDS = List.of(
            Directive.named("proxy.preserve-host")
                    .doc("Sends the client's `Host` in place of the backend's. Default: `OFF`.")
                    .example("proxy.preserve-host: ON")
                    .sets(PRESERVE_HOST, Node::flag),
            Directive.named("proxy.emit-x-forwarded-headers")
                    .at(GLOBAL)
                    .doc("Appends the client's address to `x-forwarded-for`, and adds `x-forwarded-proto`."
                            + " `OFF` passes on only what `trusted-proxies` and scripts have stated. Default: `ON`.")
                    .example("proxy.emit-x-forwarded-headers: OFF")
                    .sets(EMIT_FORWARDED, Node::flag),
            Directive.named("proxy.emit-via-header")
                    .at(GLOBAL)
                    .doc("Appends this server to `via`. Default: `ON`.")
                    .example("proxy.emit-via-header: OFF")
                    .sets(EMIT_VIA, Node::flag),
            Directive.named("proxy.preserve-x-forwarded-proto")
                    .at(GLOBAL)
                    .doc("Keeps the `x-forwarded-proto` of any peer, trusted or not, and adds none. Default: `OFF`.")
                    .example("proxy.preserve-x-forwarded-proto: ON")
                    .sets(PRESERVE_FORWARDED_PROTO, Node::flag),
            Directive.named("proxy.emit-missing-date-header")
                    .at(GLOBAL)
                    .doc("Adds `date` to a backend's response that has none. Default: `ON`.")
                    .example("proxy.emit-missing-date-header: OFF")
                    .sets(EMIT_DATE, Node::flag),
            Directive.named("proxy.expect")
                    .doc("`ON` holds back each request body until the backend sends `100 Continue`, for a second at"
                            + " most. `FORWARD` does so when the client asked for it. Default: `OFF`.")
                    .example("proxy.expect: FORWARD")
                    .sets(
                            EXPECT,
                            node -> node.isFlag() ? (node.flag() ? Expect.ON : Expect.OFF) : node.choice(Expect.class)),
            Directive.named("proxy.forward.close-connection")
                    .doc("A backend's `connection: close` also closes an HTTP/1 client's connection. Default: `OFF`.")
                    .example("proxy.forward.close-connection: ON")
                    .sets(FORWARD_CLOSE, Node::flag));

    private static final List<Directive> EDITS = HeaderRules.directives(
            "proxy.header", "the request to the backend", HEADER_RULES, GLOBAL, HOST, PATH, EXTENSION);

    public static final Feature FEATURE = Feature.of(
                    "Reverse proxy",
                    Stream.of(ROUTING, FIELDS, EDITS).flatMap(List::stream).toArray(Directive[]::new))
            .withFinisher(global -> global.set(CoreSettings.REMOTE_HANDLER, ReverseProxy.toRequestedHost(global)));

    private ProxyDirectives() {}
}
