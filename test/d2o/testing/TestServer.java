package d2o.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import d2o.config.Feature;
import d2o.config.yaml.ConfigFile;
import d2o.log.StreamErrorLog;
import d2o.server.Features;
import d2o.server.Server;
import java.io.ByteArrayOutputStream;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/** A real server in the test's own JVM, on loopback ports that the system picks. */
public final class TestServer implements AutoCloseable {
    private static final String LISTENERS = """
            listen: {host: 127.0.0.1, port: 0}
            listen: {host: 127.0.0.1, port: 0, ssl: {certificate-file: "%s", key-file: "%s"}}
            listen: {host: 127.0.0.1, port: 0, type: quic, ssl: {certificate-file: "%1$s", key-file: "%2$s"}}
            """;
    private static final String LOG_MARK = "[TestServer] mark ";

    private final ByteArrayOutputStream logged = new ByteArrayOutputStream();
    private final StreamErrorLog log = new StreamErrorLog(logged);
    private final AtomicLong marks = new AtomicLong();
    private final Server server;
    private volatile boolean closed;

    private TestServer(String yaml, List<Feature> features) {
        try {
            server = Server.start(ConfigFile.parse("test.conf", yaml, features), log);
        } catch (RuntimeException e) {
            Unchecked.run(log::close);
            throw e;
        }
    }

    /** One host, named "default", with these paths. */
    public static TestServer withPaths(String pathsYaml) {
        return withPaths("", pathsYaml);
    }

    public static TestServer withPaths(String globalYaml, String pathsYaml) {
        return withHosts(globalYaml, defaultHost(pathsYaml));
    }

    /** Like {@link #withPaths}, with directives of the test's own, which can add Java handlers. */
    public static TestServer withFeature(Feature feature, String globalYaml, String pathsYaml) {
        List<Feature> features = new ArrayList<>(Features.ALL);
        features.add(feature);
        return new TestServer(config(globalYaml, defaultHost(pathsYaml)), features);
    }

    /** Adds a plain, a TLS and a QUIC listener, and {@code num-threads: 1} unless {@code globalYaml} sets it. */
    public static TestServer withHosts(String globalYaml, String hostsYaml) {
        return withConfig(config(globalYaml, hostsYaml));
    }

    private static String defaultHost(String pathsYaml) {
        return "default:\n  paths:\n" + pathsYaml.indent(4);
    }

    private static String config(String globalYaml, String hostsYaml) {
        var files = Certificates.localhost();
        return LISTENERS.formatted(files.certificate(), files.key())
                + (globalYaml.contains("num-threads:") ? "" : "num-threads: 1\n")
                + globalYaml.indent(0)
                + "hosts:\n"
                + hostsYaml.indent(2);
    }

    /** Adds nothing. {@link #port} is then the first listener's, and {@link #tlsPort} the second's. */
    public static TestServer withConfig(String wholeYaml) {
        return new TestServer(wholeYaml, Features.ALL);
    }

    /** Reloads with what {@link #withPaths} would start. */
    public void reloadWithPaths(String globalYaml, String pathsYaml) {
        reloadWithConfig(config(globalYaml, defaultHost(pathsYaml)));
    }

    public void reloadWithConfig(String wholeYaml) {
        server.reload(ConfigFile.parse("test.conf", wholeYaml, Features.ALL));
    }

    public Server server() {
        return server;
    }

    public int port() {
        return portOf(0);
    }

    public int tlsPort() {
        return portOf(1);
    }

    public int port(Protocol protocol) {
        return portOf(protocol.listener());
    }

    private int portOf(int listener) {
        return ((InetSocketAddress) server.addresses().get(listener)).getPort();
    }

    public String url(Protocol protocol, String path) {
        return protocol.scheme() + "://127.0.0.1:" + port(protocol) + path;
    }

    public Reply get(Protocol protocol, String path, String... curlArguments) {
        return Curl.get(protocol, url(protocol, path), curlArguments);
    }

    /** curl drops the trailers of HTTP/3, so there another client asks. */
    public Reply getWithTrailers(Protocol protocol, String path) {
        return protocol == Protocol.H3 ? Ngtcp2.get(url(protocol, path)) : get(protocol, path);
    }

    public CompletableFuture<Reply> getAsync(Protocol protocol, String path, String... curlArguments) {
        return CompletableFuture.supplyAsync(() -> get(protocol, path, curlArguments), Thread::startVirtualThread);
    }

    /** Everything that was logged before this call. */
    public String errorLog() {
        if (!closed) awaitLogWriter();
        return logged.toString(UTF_8)
                .lines()
                .filter(line -> !line.contains(LOG_MARK))
                .map(line -> line + "\n")
                .collect(joining());
    }

    /** Entries are written in order by another thread: once a mark is out, so is all that came before it. */
    private void awaitLogWriter() {
        String mark = LOG_MARK + marks.incrementAndGet() + ".";
        log.log(mark);
        awaitLog(mark);
    }

    public void awaitLog(String text) {
        Await.until(
                () -> "\"%s\" in the error log, which holds:\n%s".formatted(text, logged.toString(UTF_8)),
                () -> logged.toString(UTF_8).contains(text));
    }

    @Override
    public void close() {
        if (closed) return;
        closed = true;
        Unchecked.run(server::close);
        Unchecked.run(log::close);
    }
}
