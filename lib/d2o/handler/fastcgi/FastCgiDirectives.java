package d2o.handler.fastcgi;

import static d2o.config.Level.EXTENSION;
import static d2o.config.Level.PATH;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.config.Attributes;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.settings.Setting;
import d2o.http.Authority;
import d2o.http.Octets;
import java.time.Duration;
import java.util.function.Supplier;

/** The directives that pass requests to FastCGI applications. */
public final class FastCgiDirectives {
    private static final String LOOPBACK = "127.0.0.1";
    private static final Setting<Duration> IO_TIMEOUT = Setting.withDefault(Duration.ofSeconds(30));
    private static final Setting<Duration> KEEPALIVE = Setting.withDefault(Duration.ZERO);
    private static final Setting<String> DOCUMENT_ROOT = Setting.withDefault("");
    private static final Setting<Boolean> SEND_DELEGATED_URI = Setting.withDefault(false);

    public static final Feature FEATURE = Feature.of(
            "FastCGI",
            Directive.named("fastcgi.connect")
                    .at(PATH, EXTENSION)
                    .doc("Passes requests to a running FastCGI application. Give its port, or a mapping of `port`,"
                            + " `host` (default: `127.0.0.1`) and `type` (default: `tcp`). With `type: unix`, `port`"
                            + " is the socket's path.")
                    .example("fastcgi.connect: {type: unix, port: /run/php/php-fpm.sock}")
                    .lastHandler(FastCgiDirectives::connect),
            Directive.named("fastcgi.spawn")
                    .at(PATH, EXTENSION)
                    .doc("Starts a FastCGI application with the server, and passes requests to it. Give a shell"
                            + " command, which gets a listening socket as descriptor 0, or a mapping of `command` and"
                            + " `user` (default: the server's own).")
                    .example("fastcgi.spawn: \"PHP_FCGI_CHILDREN=4 exec php-cgi\"")
                    .lastHandler(FastCgiDirectives::spawn),
            Directive.named("fastcgi.timeout.io")
                    .doc("How many milliseconds the application may keep a request waiting; 0 for no limit."
                            + " Default: 30000.")
                    .example("fastcgi.timeout.io: 60000")
                    .sets(IO_TIMEOUT, Node::timeLimit),
            Directive.named("fastcgi.timeout.keepalive")
                    .doc("How many milliseconds an idle connection is kept for reuse. Default: 0, for no reuse.")
                    .example("fastcgi.timeout.keepalive: 2000")
                    .sets(KEEPALIVE, Node::milliseconds),
            Directive.named("fastcgi.document_root")
                    .doc("Sets `DOCUMENT_ROOT`, and `PATH_TRANSLATED` below it. Default: none.")
                    .example("fastcgi.document_root: /var/www/html")
                    .sets(DOCUMENT_ROOT, node -> Octets.of(node.text())),
            Directive.named("fastcgi.send-delegated-uri")
                    .doc("`ON` makes `HTTP_HOST` and `REQUEST_URI` show the URL after an internal redirect, not the"
                            + " client's. Default: `OFF`.")
                    .example("fastcgi.send-delegated-uri: ON")
                    .sets(SEND_DELEGATED_URI, Node::flag));

    private FastCgiDirectives() {}

    static Authority unixSocket(String path) {
        return new Authority("[unix:" + path + "]", -1);
    }

    private static Handler connect(Node node, Scope scope) {
        Authority address = node.isMapping()
                ? address(node.attributes("host", "port", "type"))
                : new Authority(LOOPBACK, node.intBetween(1, 65535));
        return handler(address.toString(), () -> address, scope);
    }

    private static Authority address(Attributes keys) {
        Node port = keys.require("port");
        if (keys.get("type")
                .filter(type -> type.keyword("tcp", "unix").equals("unix"))
                .isPresent()) {
            return unixSocket(port.path().toString());
        }
        return new Authority(keys.get("host").map(FastCgiDirectives::host).orElse(LOOPBACK), port.intBetween(1, 65535));
    }

    private static String host(Node node) {
        boolean isBareIpv6 = node.text().contains(":") && !node.text().startsWith("[");
        Authority host = Authority.parse(isBareIpv6 ? "[" + node.text() + "]" : node.text());
        if (host == null || host.port() >= 0) throw node.expected("a name or an address, without a port");
        return host.host();
    }

    private static Handler spawn(Node node, Scope scope) {
        SpawnedApplication spawn = scope.services().add(SpawnedApplication.parse(node, scope));
        return handler(spawn.name(), spawn::address, scope);
    }

    private static Handler handler(String name, Supplier<Authority> address, Scope scope) {
        FastCgiBackend backend = new FastCgiBackend(
                name,
                address,
                Client.of(scope),
                ClientOptions.from(scope.settings()),
                scope.get(IO_TIMEOUT),
                scope.get(KEEPALIVE));
        CgiVariables params = new CgiVariables(scope.get(DOCUMENT_ROOT), scope.get(SEND_DELEGATED_URI));
        return new FastCgiHandler(
                scope.services().add(backend), params, scope.get(Fetcher.DECORATOR), scope.level() == EXTENSION);
    }
}
