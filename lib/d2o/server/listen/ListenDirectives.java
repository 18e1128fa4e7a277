package d2o.server.listen;

import static d2o.config.Level.GLOBAL;
import static d2o.config.Level.HOST;

import d2o.config.Directive;
import d2o.config.Directive.Phase;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.settings.Setting;
import d2o.loop.IoTransport;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** The directives for listeners, event loops and connection limits. */
public final class ListenDirectives {
    /** A host's list starts with those of the global level. */
    static final Setting<List<ListenOptions>> LISTENS = Setting.withDefault(List.of());

    public static final Setting<IoTransport> IO = Setting.withDefault(IoTransport.EPOLL);
    public static final Setting<LoopThreads> THREADS =
            Setting.withDefault(new LoopThreads(Runtime.getRuntime().availableProcessors(), List.of()));
    public static final Setting<Boolean> REUSE_PORT = Setting.withDefault(false);
    public static final Setting<Integer> MAX_CONNECTIONS = Setting.withDefault(0);
    public static final Setting<Integer> SOFT_LIMIT = Setting.withDefault(Integer.MAX_VALUE);
    public static final Setting<Duration> SOFT_LIMIT_MIN_AGE = Setting.withDefault(Duration.ofSeconds(30));
    public static final Setting<Duration> HANDSHAKE_TIMEOUT = Setting.withDefault(Duration.ofSeconds(10));
    public static final Setting<Duration> SHUTDOWN_TIMEOUT = Setting.withDefault(Duration.ofSeconds(30));

    public static final Feature FEATURE = Feature.of(
            "Listeners",
            Directive.named("listen")
                    .at(GLOBAL, HOST)
                    .doc("Where to accept connections: a port, a mapping, or a list of those. It may be"
                            + " repeated. There is no default: give one at the top level, or one in every host."
                            + " [Listeners](listeners.md) describes the attributes.")
                    .example("listen: {host: 127.0.0.1, port: 8080}")
                    .does(Phase.AFTER_SETTINGS, ListenDirectives::addListens),
            Directive.named("num-threads")
                    .at(GLOBAL)
                    .doc("The number of event loops, or a list of CPUs and ranges such as `[0, 2-3]`, each of"
                            + " which gets one loop pinned to it. Default: one for each CPU.")
                    .example("num-threads: 4")
                    .sets(THREADS, LoopThreads::parse),
            Directive.named("io-backend")
                    .at(GLOBAL)
                    .doc("How sockets are read and written: `io_uring`, `epoll` (the default) or `nio`. Where"
                            + " one is not available the next is used, and the error log says so.")
                    .example("io-backend: io_uring")
                    .sets(
                            IO,
                            node -> IoTransport.valueOf(
                                    node.keyword("io_uring", "epoll", "nio").toUpperCase(Locale.ROOT))),
            Directive.named("max-connections")
                    .at(GLOBAL)
                    .doc("With this many connections open, accepting pauses until one closes. Default: half of"
                            + " the limit on file descriptors, which leaves the rest for files and backends.")
                    .example("max-connections: 10000")
                    .sets(MAX_CONNECTIONS, node -> node.intAtLeast(1)),
            QuicOptions.LIMIT,
            Directive.named("soft-connection-limit")
                    .at(GLOBAL)
                    .doc("With more connections than this, idle ones are closed, the oldest first. Default: none.")
                    .example("soft-connection-limit: 8000")
                    .sets(SOFT_LIMIT, node -> node.intAtLeast(0)),
            Directive.named("soft-connection-limit.min-age")
                    .at(GLOBAL)
                    .doc("Seconds for which a connection must have been idle before `soft-connection-limit`"
                            + " closes it. Default: 30.")
                    .example("soft-connection-limit.min-age: 5")
                    .sets(SOFT_LIMIT_MIN_AGE, Node::seconds),
            Directive.named("tcp-reuseport")
                    .at(GLOBAL)
                    .doc("Lets several servers of the same user listen on one port (`SO_REUSEPORT`). Default: OFF.")
                    .example("tcp-reuseport: ON")
                    .sets(REUSE_PORT, Node::flag),
            Directive.named("handshake-timeout")
                    .at(GLOBAL)
                    .doc("Seconds that a client gets for its PROXY header and TLS handshake together; 0 sets"
                            + " no limit. Default: 10.")
                    .example("handshake-timeout: 5")
                    .sets(HANDSHAKE_TIMEOUT, Node::seconds),
            Directive.named("shutdown-timeout")
                    .alias("http2-graceful-shutdown-timeout")
                    .at(GLOBAL)
                    .doc(
                            "Seconds that open requests, and the [background work](reload.md#work-that-is-waited-for) that they"
                                    + " started, get to finish when the server stops or a reload has replaced their"
                                    + " config; 0 sets no limit. Default: 30.")
                    .example("shutdown-timeout: 60")
                    .sets(SHUTDOWN_TIMEOUT, Node::seconds));

    private ListenDirectives() {}

    private static void addListens(Node node, Scope scope) {
        if (node.oneOrMany().isEmpty()) throw node.error("the list is empty");
        for (Node each : node.oneOrMany()) {
            ListenOptions listen = ListenOptions.parse(each, scope);
            scope.append(LISTENS, listen);
            if (scope.level() == HOST && listen.isLoopback()) warnIfPublic(each, scope);
        }
        QuicOptions.advertise(scope);
    }

    /** A listener on loopback looks as if it kept its host private. As in H2O, it does not. */
    private static void warnIfPublic(Node listen, Scope host) {
        host.global().get(LISTENS).stream()
                .filter(outer -> !outer.isLoopback())
                .findFirst()
                .ifPresent(outer -> host.notice(
                        listen,
                        "warning: the top-level listen on %s also serves this host; to keep it private, move that"
                                        .formatted(outer.port().text())
                                + " listen into the other hosts"));
    }
}
