package d2o.api;

import d2o.config.ConfigError;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.config.yaml.ConfigFile;
import d2o.http.Authority;
import d2o.log.StreamErrorLog;
import d2o.server.Features;
import d2o.server.ProcessSettings;
import d2o.server.Server;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A running server. It leaves its process alone (signals, user, standard streams), so a JVM may hold several. Safe
 * from any thread.
 *
 * {@snippet :
 * try (var server = WebServer.builder()
 *         .listen("127.0.0.1", 0)
 *         .handle("/", request -> Response.of(200, "hello"))
 *         .start()) {
 *     System.out.println(server.port());
 * }
 * }
 */
public final class WebServer implements AutoCloseable {
    private record Mount(String path, Consumer<Scope> filling) {}

    /** What a builder held when it started this server. */
    private record Recipe(Function<Scope, List<Node.Entry>> config, List<Node.Entry> directives, List<Mount> mounts) {
        Scope compile() {
            Scope global = new Scope(Features.ALL);
            List<Node.Entry> entries = new ArrayList<>(config.apply(global));
            entries.addAll(directives);
            global.apply(entries);
            if (global.hosts().isEmpty()) global.host(new Authority("default", -1));
            for (Scope host : global.hosts()) {
                mounts.forEach(mount -> mount.filling().accept(host.path(mount.path())));
            }
            ProcessSettings.noteIgnored(global);
            return global;
        }
    }

    private final StreamErrorLog log;
    private final Recipe recipe;
    private final Server server;

    private WebServer(Recipe recipe, OutputStream errors) {
        this.recipe = recipe;
        this.log = new StreamErrorLog(errors);
        try {
            Scope global = recipe.compile();
            this.server = Server.start(global, log);
            global.notices().forEach(log::log);
        } catch (RuntimeException e) {
            log.close();
            throw e instanceof ConfigError error ? new ConfigException(error) : e;
        }
    }

    public static Builder builder() {
        return new Builder();
    }

    /**
     * The port of the first TCP listener.
     *
     * @throws IllegalStateException if there is none
     */
    public int port() {
        for (SocketAddress address : addresses()) {
            if (address instanceof InetSocketAddress tcp) return tcp.getPort();
        }
        throw new IllegalStateException("the server listens on no TCP port");
    }

    /** Where it listens, those of the top level first, with the actual port in place of 0. */
    public List<SocketAddress> addresses() {
        return server.addresses();
    }

    /**
     * Reads the config file, scripts and certificates again, and returns once new requests go to the result. Open
     * requests get the {@code shutdown-timeout} to finish as they began. The builder's handlers stay the same objects.
     *
     * @throws ConfigException after which the server goes on as it was
     */
    public void reload() {
        try {
            Scope global = recipe.compile();
            server.reload(global);
            global.notices().forEach(log::log);
        } catch (ConfigError e) {
            throw new ConfigException(e);
        }
    }

    /**
     * Stops accepting, gives open requests the {@code shutdown-timeout} to finish, interrupts the handlers that are
     * left, and ends the server's threads.
     */
    @Override
    public void close() {
        server.close();
        log.close();
    }

    /** Describes a server. Handlers on one path run in the order added, after those that a config gave it. */
    public static final class Builder {
        private final List<Node.Entry> directives = new ArrayList<>();
        private final List<Mount> mounts = new ArrayList<>();
        private Function<Scope, List<Node.Entry>> config = _ -> List.of();
        private OutputStream errors = System.err;

        private Builder() {}

        /** Starts from an H2O config file. The other methods add to it, and their paths go into each of its hosts. */
        public Builder configFile(Path file) {
            config = global -> ConfigFile.read(file, global);
            return this;
        }

        /** As {@link #configFile}, with the text in place of the file. */
        public Builder config(String yaml) {
            config = global -> ConfigFile.read("config", yaml, global);
            return this;
        }

        /** Listens for HTTP/1.1 and cleartext HTTP/2. With port 0 the system chooses. */
        public Builder listen(String host, int port) {
            return directive("listen", Map.of("host", host, "port", port));
        }

        /** Listens with TLS. Both files are PEM. */
        public Builder listen(String host, int port, Path certificate, Path key) {
            Map<String, Path> ssl = Map.of("certificate-file", certificate, "key-file", key);
            return directive("listen", Map.of("host", host, "port", port, "ssl", ssl));
        }

        /**
         * Adds a directive at the top level.
         *
         * @param value as in YAML: a string, number, boolean or {@link Path}, or a list or map of such values
         */
        public Builder directive(String name, Object value) {
            directives.add(BuilderDirectives.entry(name, value));
            return this;
        }

        /** Adds a directive to a path, such as {@code file.dir}. A setting must come before its handler. */
        public Builder directive(String path, String name, Object value) {
            return mount(path, BuilderDirectives.entry(name, value));
        }

        /** Adds a Java handler to a path and to all below it. */
        public Builder handle(String path, Handler handler) {
            return mount(
                    path,
                    scope -> scope.addHandler(new JavaHandler(
                            handler, scope.services().shared(HandlerThreads.class, HandlerThreads::new))));
        }

        /** Adds a Ruby handler: source whose last value is a Rack app, as for {@code mruby.handler}. */
        public Builder ruby(String path, String source) {
            return mount(path, BuilderDirectives.ruby(path, source));
        }

        /** Where errors and notices go, from a thread of the server's. It is not closed. Default: standard error. */
        public Builder errorLog(OutputStream out) {
            errors = out;
            return this;
        }

        /**
         * Returns once the server is serving. Each call starts another one.
         *
         * @throws ConfigException after which nothing is left open
         */
        public WebServer start() {
            return new WebServer(new Recipe(config, List.copyOf(directives), List.copyOf(mounts)), errors);
        }

        private Builder mount(String path, Node.Entry directive) {
            return mount(path, scope -> scope.apply(List.of(directive)));
        }

        private Builder mount(String path, Consumer<Scope> filling) {
            if (!path.startsWith("/")) throw new IllegalArgumentException("a path must start with a slash: " + path);
            mounts.add(new Mount(path, filling));
            return this;
        }
    }
}
