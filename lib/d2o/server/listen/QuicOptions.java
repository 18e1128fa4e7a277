package d2o.server.listen;

import d2o.config.Attributes;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.settings.Setting;
import io.netty.handler.codec.quic.Quic;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a {@code listen} says about QUIC.
 *
 * @param alwaysRetry whether every client must first prove its address, rather than only those that come in a flood
 */
public record QuicOptions(boolean alwaysRetry) {
    public static final Setting<Integer> MAX_CONNECTIONS = Setting.withDefault(Integer.MAX_VALUE);

    static final Directive LIMIT = Directive.named("max-quic-connections")
            .at(Level.GLOBAL)
            .doc("With this many QUIC connections open, new ones wait until one closes. They count towards"
                    + " `max-connections` too. Default: none.")
            .example("max-quic-connections: 5000")
            .sets(MAX_CONNECTIONS, node -> node.intAtLeast(1));

    public static Feature feature() {
        return Feature.of(
                "QUIC listeners",
                Directive.named("http3-graceful-shutdown-timeout")
                        .at(Level.GLOBAL)
                        .doc("Another name for `shutdown-timeout`, which holds for every protocol. Default: 30.")
                        .example("http3-graceful-shutdown-timeout: 60")
                        .sets(ListenDirectives.SHUTDOWN_TIMEOUT, Node::seconds));
    }

    /** Null if the listener is of another type. */
    static @Nullable QuicOptions parse(Attributes listen, Scope scope) {
        Optional<Node> type = listen.get("type");
        Optional<Node> tuning = listen.get("quic");
        Node quicKey = type.filter(name -> name.is("quic")).or(() -> tuning).orElse(null);
        if (quicKey == null) return null;
        if (type.isPresent() && !type.get().is("quic")) throw quicKey.error("\"quic\" needs \"type: quic\"");
        if (listen.get("ssl").isEmpty()) throw quicKey.error("QUIC needs \"ssl\": it is always encrypted");
        listen.get("proxy-protocol").filter(Node::flag).ifPresent(flag -> {
            throw flag.error("\"proxy-protocol\" does not go with QUIC");
        });
        Throwable unavailability = Quic.unavailabilityCause();
        if (unavailability != null) {
            throw quicKey.error("cannot load the native QUIC library on %s %s: %s"
                            .formatted(System.getProperty("os.name"), System.getProperty("os.arch"), unavailability))
                    .withHint("remove this listener, and clients will use HTTP/2");
        }
        boolean retry = false;
        for (Node.Entry entry : tuning.map(Node::entries).orElse(List.of())) {
            if (entry.key().is("retry")) retry = entry.value().flag();
            else scope.notice(entry.key(), entry.key().text() + " is ignored: QUIC takes only \"retry\"");
        }
        return new QuicOptions(retry);
    }

    /** Has the scope's TLS responses name its QUIC ports. One that the system picks is not worth remembering. */
    static void advertise(Scope scope) {
        String services = scope.get(ListenDirectives.LISTENS).stream()
                .filter(listen -> listen.quic() != null && listen.portNumber() != 0)
                .map(listen -> "h3=\":" + listen.portNumber() + '"')
                .distinct()
                .collect(Collectors.joining(", "));
        if (!services.isEmpty()) scope.set(CoreSettings.ALT_SVC, services);
    }
}
