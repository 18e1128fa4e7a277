package d2o.server.listen;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.tls.ServerTlsOptions;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One value of {@code listen}.
 *
 * @param port the port number, or the path of a Unix socket
 * @param sendBuffer in bytes; 0 leaves it to the system, as for {@code receiveBuffer}
 */
public record ListenOptions(
        Node port,
        @Nullable Node host,
        @Nullable SocketFile socketFile,
        @Nullable ServerTlsOptions tls,
        @Nullable QuicOptions quic,
        boolean proxyProtocol,
        int sendBuffer,
        int receiveBuffer) {

    private static final List<String> UNIX_ONLY = List.of("owner", "group", "permission");

    static ListenOptions parse(Node node, Scope scope) {
        if (node.isScalar()) return new ListenOptions(checkedPort(node), null, null, null, null, false, 0, 0);
        Attributes attributes = node.attributes(
                "port",
                "host",
                "type",
                "ssl",
                "proxy-protocol",
                "sndbuf",
                "rcvbuf",
                "owner",
                "group",
                "permission",
                "cc",
                "initcwnd",
                "quic");
        QuicOptions quic = QuicOptions.parse(attributes, scope);
        boolean unix = isUnix(attributes, scope);
        for (String name : unix ? List.of("host") : UNIX_ONLY) {
            attributes.get(name).ifPresent(value -> {
                throw value.error('"' + name + (unix ? "\" does not go with" : "\" needs") + " \"type: unix\"");
            });
        }
        for (String name : List.of("cc", "initcwnd")) {
            attributes
                    .get(name)
                    .ifPresent(value ->
                            scope.notice(value, name + " is ignored: the defaults for congestion control apply"));
        }
        Node port = attributes.require("port");
        return new ListenOptions(
                unix ? port : checkedPort(port),
                attributes.get("host").map(Node::scalar).orElse(null),
                unix ? SocketFile.parse(attributes) : null,
                attributes
                        .get("ssl")
                        .map(ssl -> new ServerTlsOptions(ssl, scope, quic != null))
                        .orElse(null),
                quic,
                attributes.get("proxy-protocol").map(Node::flag).orElse(false),
                attributes.get("sndbuf").map(size -> size.intAtLeast(0)).orElse(0),
                attributes.get("rcvbuf").map(size -> size.intAtLeast(0)).orElse(0));
    }

    int portNumber() {
        return port.intBetween(0, 65535);
    }

    boolean isLoopback() {
        return host != null && host.text().matches("localhost|::1|127(\\.\\d+){3}");
    }

    private static Node checkedPort(Node port) {
        port.intBetween(0, 65535);
        return port;
    }

    private static boolean isUnix(Attributes attributes, Scope scope) {
        Optional<Node> type = attributes.get("type");
        if (type.isEmpty()) return false;
        if (!type.get().is("mptcp"))
            return type.get().keyword("tcp", "unix", "quic").equals("unix");
        scope.notice(type.get(), "mptcp is not supported: listening with plain TCP");
        return false;
    }
}
