package d2o.handler.metrics;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.EveryProtocol;
import d2o.testing.Example;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scrape;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import d2o.testing.Unchecked;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MetricsTest {
    private static final String METRICS = "/metrics: {metrics: ON}\n";

    @AutoClose
    private static final MockBackend BROKEN = MockBackend.answering("HTTP/1.1 500 No\r\ncontent-length: 2\r\n\r\nno");

    @AutoClose
    private static final MockBackend SILENT = MockBackend.start(connection -> {
        connection.readHead();
        connection.readHead();
    });

    @AutoClose
    private static final TestServer SERVER =
            TestServer.withPaths("num-threads: 2", METRICS + """
            /status: {status: ON}
            /moved: {redirect: /there}
            /broken: {proxy.reverse.url: "%s"}
            /silent: {proxy.reverse.url: "%s"}
            /documented:
              error-doc: {status: 500, url: /pages/index.html}
              proxy.reverse.url: "%1$s"
            /pages: {file.dir: conf/www}
            '/a"b\\é': {redirect: /there}
            """.formatted(BROKEN.url("/"), SILENT.url("/")));

    private static String requests(String path, String status) {
        return "d2o_requests_total{host=\"default\",path=\"%s\",status=\"%s\"}".formatted(path, status);
    }

    @EveryProtocol
    void servesTheTextFormat(Protocol protocol) {
        var reply = SERVER.get(protocol, "/metrics");
        assertThat(reply.header("content-type")).isEqualTo("text/plain; version=0.0.4; charset=utf-8");
        assertThat(reply.body()).contains("# TYPE d2o_connections_limit gauge", "jvm_memory_used_bytes{area=\"heap\"}");
    }

    @Test
    void countsABackendsErrorsAndTimesThem() {
        for (int i = 0; i < 5; i++) SERVER.get(HTTP1, "/broken/" + i);
        String labels = "{host=\"default\",path=\"/broken\"}";
        Scrape.await(SERVER, "d2o_request_duration_seconds_count" + labels, 5);
        Scrape scrape = Scrape.of(SERVER);
        assertThat(scrape.value(requests("/broken", "5xx"))).isEqualTo(5);
        assertThat(scrape.value(requests("/broken", "2xx"))).isZero();
        assertThat(scrape.value("d2o_request_duration_seconds_sum" + labels)).isPositive();
        assertThat(scrape.value("d2o_response_body_bytes_total" + labels)).isEqualTo(10);
    }

    @Test
    void anErrorDocumentCountsForThePathThatFailed() {
        SERVER.get(HTTP1, "/documented");
        Scrape.await(SERVER, requests("/documented", "5xx"), 1);
        assertThat(Scrape.of(SERVER).text()).doesNotContain("path=\"/pages\"");
    }

    @Test
    void aClientThatLeavesHasNoStatus() {
        try (var client = RawConnection.to(SERVER.port())) {
            client.send("POST /silent HTTP/1.1\r\nhost: a\r\ncontent-length: 5\r\n\r\nab");
            Await.until("the request", () -> !SILENT.requests().isEmpty());
        }
        Scrape.await(SERVER, requests("/silent", "none"), 1);
    }

    @Test
    void nothingThatAClientSendsBecomesALabel() {
        SERVER.get(HTTP1, "/planted", "-H", "host: planted.example", "-X", "PLANTED");
        SERVER.get(HTTP1, "/a%22b%5C%C3%A9/planted?planted");
        Scrape.await(SERVER, requests("", "4xx"), 1);
        Scrape.await(SERVER, requests("/a\\\"b\\\\é", "3xx"), 1);
        Scrape scrape = Scrape.of(SERVER);
        assertThat(scrape.text()).doesNotContainIgnoringCase("planted");
        scrape.assertClean();
    }

    @Test
    void theStatusPageShowsTheSameCounts() {
        SERVER.get(HTTP1, "/moved");
        Scrape.await(SERVER, requests("/moved", "3xx"), 1);
        SERVER.get(HTTP1, "/metrics", "-X", "POST");
        var status = JsonParser.parseString(
                        SERVER.get(HTTP1, "/status/json?show=live,events").body())
                .getAsJsonObject();
        Scrape scrape = Scrape.of(SERVER);
        assertThat(scrape.lines("d2o_requests_total").stream()
                        .filter(line -> line.contains("\"3xx\""))
                        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                        .sum())
                .isEqualTo(status.getAsJsonObject("responses").get("3xx").getAsDouble());
        assertThat(scrape.value("d2o_errors_total{code=\"405\"}"))
                .isEqualTo(status.get("status-errors.405").getAsDouble())
                .isEqualTo(1);
    }

    @Test
    void tellsWhenTheCertificateExpiresOnceForAllListeners() throws Exception {
        try (var pem = Files.newInputStream(Certificates.localhost().certificate())) {
            var certificate =
                    (X509Certificate) CertificateFactory.getInstance("X.509").generateCertificate(pem);
            assertThat(Scrape.of(SERVER).lines("d2o_certificate_expiry_timestamp_seconds"))
                    .singleElement()
                    .satisfies(line -> assertThat(Double.parseDouble(line.substring(line.lastIndexOf(' '))))
                            .isEqualTo(certificate.getNotAfter().getTime() / 1000));
        }
    }

    @Test
    void showsALoopThatIsHeldUp() {
        var release = new CountDownLatch(1);
        SERVER.server().platform().loops().getLast().execute(() -> Unchecked.run(release::await));
        try {
            // A scrape that is given to the held loop gets no answer, so several are under way.
            var seen = new AtomicBoolean();
            Await.until("the loop to be late", () -> {
                SERVER.getAsync(HTTP1, "/metrics").thenAccept(reply -> {
                    if (new Scrape(reply.body()).value("d2o_event_loop_blocked_seconds{loop=\"1\"}") > 0.1)
                        seen.set(true);
                });
                Thread.sleep(100);
                return seen.get();
            });
        } finally {
            release.countDown();
        }
        Await.until("the lag to be counted", () -> {
            Scrape scrape = Scrape.of(SERVER);
            return scrape.value("d2o_event_loop_lag_seconds_bucket{le=\"0.1\"}")
                    < scrape.value("d2o_event_loop_lag_seconds_count");
        });
    }

    @Test
    void theGatewayExampleKeepsItsMetricsFromThePublic() {
        try (var app = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\napp");
                var folder = Scratch.create();
                var server = Example.named("gateway")
                        .replacing("listen: 8080", "listen: {host: 127.0.0.1, port: 8080}")
                        .replacing("port: 9100", "port: 0")
                        .replacing("/dev/stdout", folder.resolve("access.log"))
                        .replacing("127.0.0.1:3001", "127.0.0.1:" + Programs.freePort())
                        .replacing("127.0.0.1:3002", "127.0.0.1:" + app.port())
                        .start()) {
            Reply outside = server.get(HTTP1, "/metrics", "-H", "host: localhost:9100");
            assertThat(outside.body()).isEqualTo("app");
            Await.until(
                    "the log",
                    () -> Files.readString(folder.resolve("access.log")).endsWith("\n"));
            var line = JsonParser.parseString(Unchecked.get(() -> Files.readString(folder.resolve("access.log"))))
                    .getAsJsonObject();
            assertThat(line.get("id").getAsString()).isEqualTo(outside.header("x-request-id"));
            assertThat(line.get("backend").getAsString()).isEqualTo(app.url(""));
            int inside = ((InetSocketAddress) server.server().addresses().getLast()).getPort();
            assertThat(Curl.get(HTTP1, "http://127.0.0.1:" + inside + "/metrics")
                            .body())
                    .contains("d2o_upstream_backend_up");
        }
    }

    @Test
    void countsSurviveAReloadButThoseOfARemovedPathGo() {
        String kept = METRICS + "/kept: {redirect: /there}\n";
        try (var server = TestServer.withPaths(kept + "/gone: {redirect: /there}")) {
            server.get(HTTP1, "/kept");
            server.get(HTTP1, "/gone");
            Scrape.await(server, requests("/gone", "3xx"), 1);
            server.reloadWithPaths("", kept);
            server.get(HTTP1, "/kept");
            Scrape.await(server, requests("/kept", "3xx"), 2);
            assertThat(Scrape.of(server).text()).doesNotContain("/gone").contains("d2o_config_generation 2.0");
        }
    }
}
