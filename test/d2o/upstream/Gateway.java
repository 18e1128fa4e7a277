package d2o.upstream;

import static java.util.stream.Collectors.joining;

import d2o.testing.Await;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.StatusTable;
import d2o.testing.TestServer;
import java.util.List;
import java.util.stream.IntStream;

/** A server that passes every request to the upstream {@code app}, and has a status page and metrics. */
final class Gateway implements AutoCloseable {
    private static final String PATHS = """
            /: {proxy.reverse.url: "upstream://app"}
            /hasty: {proxy.reverse.url: "upstream://app", proxy.timeout.first_byte: 500, proxy.websocket.timeout: 50}
            /status: {status: ON}
            /metrics: {metrics: ON}
            """;

    final TestServer server;
    private final String global;

    /** @param upstream YAML, in which {@code %s} stands for each backend's URL */
    Gateway(String global, String upstream, NamedBackend... backends) {
        this.global = global;
        this.server = TestServer.withPaths(config(upstream, backends), PATHS);
    }

    static Gateway to(String upstream, NamedBackend... backends) {
        return new Gateway("", upstream, backends);
    }

    void reload(String upstream, NamedBackend... backends) {
        server.reloadWithPaths(config(upstream, backends), PATHS);
    }

    /** On a connection of its own, so that requests spread over the loops. */
    Reply ask(String method, String target, byte[] body, String... fields) {
        try (var client = open(method, target, body, fields)) {
            return client.readReply();
        }
    }

    RawConnection open(String method, String target, byte[] body, String... fields) {
        var client = RawConnection.to(server.port());
        String extra = List.of(fields).stream().map(field -> field + "\r\n").collect(joining());
        String length = body.length == 0 ? "" : "content-length: " + body.length + "\r\n";
        client.send(method + " " + target + " HTTP/1.1\r\nhost: site\r\n" + extra + length + "\r\n");
        client.send(body);
        return client;
    }

    Reply get(String target, String... fields) {
        return ask("GET", target, new byte[0], fields);
    }

    String answers(int count) {
        return IntStream.range(0, count).mapToObj(_ -> get("/").body()).collect(joining());
    }

    /** One column of the status page's table, with a cell for each backend. */
    List<String> column(String title) {
        return StatusTable.in(get(StatusTable.PATH).body(), "upstreams").column(title);
    }

    void await(String title, String... cells) {
        Await.until(
                () -> title + " " + List.of(cells) + ", but it is " + column(title),
                () -> column(title).equals(List.of(cells)));
    }

    @Override
    public void close() {
        server.close();
    }

    private String config(String upstream, NamedBackend... backends) {
        Object[] urls = List.of(backends).stream()
                .map(backend -> '"' + backend.url() + '"')
                .toArray();
        return global + "\nupstreams:\n  app: " + upstream.formatted(urls);
    }
}
