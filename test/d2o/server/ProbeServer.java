package d2o.server;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Scope;
import d2o.config.yaml.ConfigFile;
import d2o.core.Exchange;
import d2o.core.service.Service;
import d2o.http.Response;
import d2o.loop.Platform;
import d2o.testing.Await;
import d2o.testing.RawConnection;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** A server whose handler, {@code probe: NAME}, answers with its name and with what it knows of the connection. */
public final class ProbeServer implements AutoCloseable {
    public static final String HOSTS = "hosts: {default: {paths: {/: {probe: default}}}}\n";
    public static final String LOOPBACK = "listen: {host: 127.0.0.1, port: 0}\n";

    public final List<String> log = new CopyOnWriteArrayList<>();
    final List<String> serviceEvents = new CopyOnWriteArrayList<>();
    public final Server server;
    private final List<Exchange> held = new CopyOnWriteArrayList<>();

    public ProbeServer(String yaml) {
        String threads = yaml.contains("num-threads") ? "" : "\nnum-threads: 1\n";
        server = Server.start(parse(yaml + threads), log::add);
    }

    public static void check(String yaml) {
        Directive idle = Directive.named("probe").handler((_, _) -> Exchange::next);
        Server.check(parse(yaml, idle));
    }

    public static String get(String path, String host) {
        return "GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\n\r\n";
    }

    public int port() {
        return port(0);
    }

    public int port(int listener) {
        return ((InetSocketAddress) server.addresses().get(listener)).getPort();
    }

    /** A connection that has had one answer. */
    public RawConnection connect() {
        RawConnection connection = RawConnection.to(port());
        connection.send(get("/", "default"));
        connection.readReply();
        return connection;
    }

    public long counter(String name) {
        return server.platform().counters().named(name).sum();
    }

    public void awaitCounter(String name, long value) {
        Await.until(() -> name + " to go from " + counter(name) + " to " + value, () -> counter(name) == value);
    }

    /** A request for {@code /hold} gets no answer before {@link #release}. */
    public void awaitHeld() {
        Await.until("a held request", () -> !held.isEmpty());
    }

    public void release() {
        held.forEach(exchange -> exchange.loop().execute(() -> exchange.respond(Response.text(200, "released"))));
    }

    @Override
    public void close() {
        server.close();
    }

    private Scope parse(String yaml) {
        Scope global = parse(yaml, Directive.named("probe").handler((name, _) -> exchange -> {
            if (exchange.request().target().path().equals("/hold")) held.add(exchange);
            else exchange.respond(describe(name.text(), exchange));
        }));
        global.services().add(new Service() {
            @Override
            public void start(Platform platform) {
                serviceEvents.add("start");
            }

            @Override
            public void close() {
                serviceEvents.add("close");
            }
        });
        return global;
    }

    private static Scope parse(String yaml, Directive probe) {
        List<Feature> features = Stream.concat(Features.ALL.stream(), Stream.of(Feature.of("Probe", probe)))
                .toList();
        return ConfigFile.parse("test.conf", yaml, features);
    }

    private static Response describe(String name, Exchange exchange) {
        var connection = exchange.connection();
        return Response.text(200, name)
                .header("loop", Integer.toString(exchange.loop().index()))
                .header("remote", String.valueOf(connection.remote()))
                .header("local", String.valueOf(connection.local()))
                .header("tls", String.valueOf(connection.tls()));
    }
}
