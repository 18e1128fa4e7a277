package d2o.handler.status;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import d2o.config.yaml.ConfigFile;
import d2o.core.CoreSettings;
import d2o.os.Installation;
import d2o.server.Features;
import d2o.testing.Await;
import d2o.testing.Chromium;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.StatusTable;
import d2o.testing.TestServer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class StatusTest {
    private static MockBackend silent;
    private static TestServer server;

    @BeforeAll
    static void start() {
        silent = MockBackend.start(connection -> connection.awaitClose());
        server = TestServer.withPaths("num-threads: 2\nduration-stats: ON", """
                /slow: {proxy.reverse.url: "%s", proxy.timeout.io: 600000, access-log: /dev/null}
                /status: {status: ON}
                /off: {status: OFF}
                """.formatted(silent.url("/")));
    }

    @AfterAll
    static void stop() {
        server.close();
        silent.close();
    }

    @EveryProtocol
    void servesH2osFigures(Protocol protocol) {
        Reply reply = server.get(protocol, "/status/json?x=1", "-A", "tester");
        JsonObject json = JsonParser.parseString(reply.body()).getAsJsonObject();
        assertThat(reply.header("cache-control")).isEqualTo("no-cache, no-store");
        assertThat(json.get("server-version").getAsString()).isEqualTo(Installation.VERSION);
        assertThat(json.get("current-time").getAsString()).matches("\\d\\d/\\w{3}/\\d{4}(:\\d\\d){3} [+-]\\d{4}");
        assertThat(json.get("generation").getAsInt()).isEqualTo(1);
        assertThat(json.get("worker-threads").getAsInt()).isEqualTo(2);
        assertThat(json.get("listeners").getAsInt()).isEqualTo(3);
        assertThat(List.of("connections", "max-connections", "num-sessions"))
                .allMatch(key -> json.get(key).getAsLong() > 0);
        assertThat(json.getAsJsonArray("evloop-latency-nanosec")).hasSize(2);
        assertThat(json.keySet())
                .contains("status-errors.417", "http2-errors.cancel", "ssl.alpn.h2", "header-time-75")
                .doesNotContain("tables");
        assertThat(json.getAsJsonArray("requests").asList().stream().map(JsonElement::getAsJsonObject))
                .anySatisfy(request -> {
                    assertThat(request.get("path").getAsString()).isEqualTo("/status/json");
                    assertThat(request.get("query").getAsString()).isEqualTo("?x=1");
                    assertThat(request.get("user-agent").getAsString()).isEqualTo("tester");
                    assertThat(request.get("at").getAsString()).matches("\\d{8}T\\d{6}\\.\\d{6}[+-]\\d{4}");
                    assertThat(request.get("http2.stream-id").isJsonNull()).isEqualTo(!protocol.isHttp2());
                    assertThat(request.get("ssl.cipher").isJsonNull()).isEqualTo(!protocol.isTls());
                });
    }

    @Test
    void showChoosesTheParts() {
        assertThat(figures("requests").keySet()).containsExactly("requests");
        assertThat(figures("main,errors").keySet())
                .contains("uptime", "status-errors.404")
                .doesNotContain("requests", "duration-50");
        assertThat(figures("nothing").keySet()).isEmpty();
    }

    @Test
    void countsErrorsAndTimesRequests() {
        long before = figures("events").get("status-errors.404").getAsLong();
        assertThat(server.get(HTTP1, "/status/other").status()).isEqualTo(404);
        assertThat(server.get(HTTP1, "/off").status()).isEqualTo(404);
        assertThat(figures("events").get("status-errors.404").getAsLong()).isEqualTo(before + 2);
        Await.until("a duration", () -> figures("durations").get("duration-99").getAsLong() > 0);
    }

    @Test
    void durationsStayZeroUnlessAskedFor() {
        try (var plain = TestServer.withPaths("/: {status: ON}")) {
            plain.get(HTTP1, "/");
            assertThat(plain.get(HTTP1, "/json").body()).contains("\"duration-99\": 0");
        }
    }

    @Test
    void followsRequestsOnEveryLoopUntilTheirClientsLeave() {
        List<RawConnection> clients = new ArrayList<>();
        try {
            for (int i = 0; i < 4; i++) clients.add(waiting("/slow/" + i));
            Await.until("four requests", () -> inFlight().get("total").getAsInt() == 4);
            assertThat(inFlight().toString()).contains("GET a/slow/0", "GET a/slow/3", "handling");
        } finally {
            clients.forEach(RawConnection::close);
        }
        Await.until("no request", () -> inFlight().get("total").getAsInt() == 0);
        assertThat(figures("live").getAsJsonObject("responses").get("none").getAsInt())
                .isGreaterThanOrEqualTo(4);
    }

    @Test
    void aConfigWithoutTheHandlerTracksNothing() {
        var site = ConfigFile.parse(
                        "t.conf",
                        "{duration-stats: ON, listen: 80, hosts: {a: {paths: {/: {status: OFF}}}}}",
                        Features.ALL)
                .build();
        assertThat(site.hosts().getFirst().route("/").settings().get(CoreSettings.OBSERVERS))
                .isEmpty();
    }

    @Test
    void thePageIsLiveInChromiumAndShowsAClientsTextAsText() {
        server.get(HTTP1, "/missing");
        try (var _ = waiting("/slow/<b>bold</b>")) {
            Await.until("the request", () -> inFlight().toString().contains("bold"));
            String dom = Chromium.dom(server.url(HTTP1, "/status"), 3500);
            assertThat(dom.substring(dom.indexOf("<body>"), dom.indexOf("<script")))
                    .contains(
                            "class=\"live\">Live<",
                            "2 event loops",
                            "GET a/slow/&lt;b&gt;bold&lt;/b&gt;",
                            "status-errors.404")
                    .containsPattern("<path class=\"line\" d=\"M[\\d.,]+ [\\d.,]+");
        }
        assertThat(server.get(HTTP1, "/status/").header("content-security-policy"))
                .startsWith("default-src 'none'; connect-src 'self';");
    }

    private static RawConnection waiting(String path) {
        var client = RawConnection.to(server.port());
        client.send("GET " + path + " HTTP/1.1\r\nhost: a\r\n\r\n");
        return client;
    }

    private static JsonObject inFlight() {
        return StatusTable.in(server.get(HTTP1, StatusTable.PATH).body(), "requests")
                .json();
    }

    private static JsonObject figures(String show) {
        return JsonParser.parseString(
                        server.get(HTTP1, "/status/json?show=" + show).body())
                .getAsJsonObject();
    }
}
