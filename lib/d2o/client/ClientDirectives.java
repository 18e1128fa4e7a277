package d2o.client;

import d2o.config.Attributes;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.core.settings.Setting;
import d2o.dial.ClientTlsOptions.SessionCache;
import d2o.dial.Dialer;
import d2o.dial.TrustStore;
import d2o.loop.Platform;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;

/** The directives that govern connections to backends. At the global level they also govern {@code http_request}. */
public final class ClientDirectives {
    static final Setting<Duration> IO_TIMEOUT = Setting.withDefault(Duration.ofSeconds(30));
    static final Setting<Optional<Duration>> CONNECT_TIMEOUT = Setting.withDefault(Optional.empty());
    static final Setting<Optional<Duration>> FIRST_BYTE_TIMEOUT = Setting.withDefault(Optional.empty());
    static final Setting<Duration> KEEPALIVE = Setting.withDefault(Duration.ofSeconds(2));
    static final Setting<Duration> ATTEMPT_DELAY = Setting.withDefault(Dialer.DEFAULT_ATTEMPT_DELAY);
    static final Setting<Boolean> VERIFY_PEER = Setting.withDefault(true);
    static final Setting<TrustStore> TRUST = Setting.withDefault(TrustStore.SYSTEM);
    static final Setting<SessionCache> SESSION_CACHE = Setting.withDefault(SessionCache.DEFAULT);
    static final Setting<Long> READ_AHEAD = Setting.withDefault(256L << 10);
    static final Setting<Integer> HTTP2_RATIO = Setting.withDefault(0);
    static final Setting<Boolean> HTTP2_CLEARTEXT = Setting.withDefault(false);
    static final Setting<Integer> HTTP2_MAX_STREAMS = Setting.withDefault(100);

    /** One request can cost a descriptor, and one client can have hundreds open. Some must be left for accepting. */
    static final Setting<Integer> MAX_CONNECTIONS =
            Setting.withDefault(Math.clamp(Platform.descriptorLimit() / 4 * 3, 1, Integer.MAX_VALUE));

    // No directive sets these: callers do, through ClientOptions.
    static final Setting<Optional<Duration>> TUNNEL_TIMEOUT = Setting.withDefault(Optional.empty());
    static final Setting<Boolean> TLS_NAMES_ORIGIN = Setting.withDefault(false);
    static final Setting<String> PREAMBLE = Setting.withDefault("");
    static final Setting<Optional<Predicate<InetSocketAddress>>> TUNNEL_GATE = Setting.withDefault(Optional.empty());

    public static final Feature FEATURE = Feature.of(
            "Connections to backends",
            Directive.named("proxy.timeout.io")
                    .doc("Milliseconds that a backend may keep d2o waiting, for data or for room to send."
                            + " Time spent waiting for the client does not count. 0 for no limit. Default: 30000.")
                    .example("proxy.timeout.io: 5000")
                    .sets(IO_TIMEOUT, Node::timeLimit),
            Directive.named("proxy.timeout.connect")
                    .doc("Milliseconds for the name look-up, the connection and its TLS handshake."
                            + " Default: as `proxy.timeout.io`.")
                    .example("proxy.timeout.connect: 1000")
                    .sets(CONNECT_TIMEOUT, node -> Optional.of(node.timeLimit())),
            Directive.named("proxy.timeout.first_byte")
                    .doc("Milliseconds from the end of the request to the response's headers."
                            + " Default: as `proxy.timeout.io`.")
                    .example("proxy.timeout.first_byte: 60000")
                    .sets(FIRST_BYTE_TIMEOUT, node -> Optional.of(node.timeLimit())),
            Directive.named("proxy.timeout.keepalive")
                    .doc("Milliseconds that an idle connection stays in the pool; 0 turns reuse off. Default: 2000.")
                    .example("proxy.timeout.keepalive: 10000")
                    .sets(KEEPALIVE, Node::milliseconds),
            Directive.named("proxy.max-buffer-size")
                    .doc("Bytes of a response that are read ahead of the client, at least 16384. Default: 262144.")
                    .example("proxy.max-buffer-size: 1048576")
                    .sets(READ_AHEAD, Node::bytes),
            Directive.named("proxy.max-connections")
                    .at(Level.GLOBAL)
                    .doc(
                            "How many connections to backends may be open, in equal parts for each event loop. One backend"
                                    + " may take three quarters of what the others leave. A request that needs one more gets 503. Default: three quarters of the limit on file descriptors.")
                    .example("proxy.max-connections: 4096")
                    .sets(MAX_CONNECTIONS, node -> node.intAtLeast(1)),
            Directive.named("proxy.ssl.verify-peer")
                    .doc("Whether a backend's certificate chain and name are checked. Default: `ON`.")
                    .example("proxy.ssl.verify-peer: OFF")
                    .sets(VERIFY_PEER, Node::flag),
            Directive.named("proxy.ssl.cafile")
                    .doc("A PEM file with the certificates that a backend's chain may end in."
                            + " Default: the JDK's trust store.")
                    .example("proxy.ssl.cafile: /etc/ssl/certs/ca-certificates.crt")
                    .sets(TRUST, TrustStore::read),
            Directive.named("proxy.ssl.session-cache")
                    .doc("Resumption of TLS sessions with backends: a flag, or a mapping of `lifetime` in seconds"
                            + " and `capacity`. Default: `ON`, with 86400 and 4096.")
                    .example("proxy.ssl.session-cache: {lifetime: 3600, capacity: 256}")
                    .sets(SESSION_CACHE, ClientDirectives::sessionCache),
            Directive.named("proxy.http2.ratio")
                    .doc("The percentage of requests to `https` backends that offer HTTP/2 by ALPN. Default: 0.")
                    .example("proxy.http2.ratio: 100")
                    .sets(HTTP2_RATIO, node -> node.intBetween(0, 100)),
            Directive.named("proxy.http2.force-cleartext")
                    .doc("With a ratio of 100, speaks HTTP/2 to `http` backends too, by prior knowledge."
                            + " Default: `OFF`.")
                    .example("proxy.http2.force-cleartext: ON")
                    .sets(HTTP2_CLEARTEXT, Node::flag),
            Directive.named("proxy.http2.max-concurrent-streams")
                    .alias("proxy.http2.max-concurrent_streams")
                    .doc("The most requests that share one HTTP/2 connection to a backend. Default: 100.")
                    .example("proxy.http2.max-concurrent-streams: 256")
                    .sets(HTTP2_MAX_STREAMS, node -> node.intAtLeast(1)),
            Directive.named("proxy.http3.ratio")
                    .example("proxy.http3.ratio: 0")
                    .ignored("d2o speaks HTTP/1.1 and HTTP/2 to backends"),
            Directive.named("proxy.happy-eyeballs.connection-attempt-delay")
                    .doc("Milliseconds after which the next address of a name is tried beside one that has not"
                            + " answered. Default: 250.")
                    .example("proxy.happy-eyeballs.connection-attempt-delay: 100")
                    .sets(ATTEMPT_DELAY, Node::milliseconds),
            Directive.named("proxy.happy-eyeballs.name-resolution-delay")
                    .example("proxy.happy-eyeballs.name-resolution-delay: 50")
                    .ignored("d2o connects as soon as it has addresses of the preferred family"));

    private ClientDirectives() {}

    private static SessionCache sessionCache(Node node) {
        if (!node.isMapping()) return node.flag() ? SessionCache.DEFAULT : SessionCache.OFF;
        Attributes keys = node.attributes("lifetime", "capacity");
        return new SessionCache(
                keys.get("lifetime").map(value -> value.intAtLeast(1)).orElse(SessionCache.DEFAULT.lifetimeSeconds()),
                keys.get("capacity").map(value -> value.intAtLeast(0)).orElse(SessionCache.DEFAULT.capacity()));
    }
}
