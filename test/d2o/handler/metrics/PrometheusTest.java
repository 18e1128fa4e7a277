package d2o.handler.metrics;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Reply;
import d2o.testing.Scrape;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A gateway as docs/gateway.md sets it up, watched by a real Prometheus. */
class PrometheusTest {
    private static final Path RULES = Launcher.HOME.resolve("conf/alerts.yml");
    private static final int PORT = Programs.freePort();

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final MockBackend APP =
            MockBackend.answering("HTTP/1.1 200 OK\r\ncache-control: max-age=600\r\ncontent-length: 2\r\n\r\nok");

    private static final String DEAD = "http://127.0.0.1:" + Programs.freePort();
    private static final String LIST = "[\"%s\", \"%s\"]".formatted(APP.url(""), DEAD);

    @AutoClose
    private static final MockBackend REGISTRY =
            MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: " + LIST.length() + "\r\n\r\n" + LIST);

    @AutoClose
    private static final TestServer SERVER = TestServer.withPaths(
            "cache: ON\nupstreams: {app: {backends: [], health: {path: /up, interval: 0.1}}}",
            "/metrics: {metrics: ON}\n/status: {status: ON}\n"
                    + matches("(?s)## Finding backends\n\n```yaml\n(.*?)```", read("docs/gateway.md"))
                            .getFirst()
                            .replace("http://127.0.0.1:8500", REGISTRY.url("")));

    @AutoClose
    private static final Programs.Running PROMETHEUS = Programs.start(
            "prometheus",
            "--web.listen-address=127.0.0.1:" + PORT,
            "--storage.tsdb.path=" + FOLDER.resolve("data"),
            "--config.file=" + FOLDER.write("prometheus.yml", """
                    global: {scrape_interval: 1s, evaluation_interval: 1s}
                    rule_files: ["%s"]
                    scrape_configs: [{job_name: d2o, static_configs: [{targets: ["127.0.0.1:%d"]}]}]
                    """.formatted(RULES, SERVER.port())));

    @BeforeAll
    static void serveSomeRequests() {
        Await.until(
                "the backends",
                () -> Scrape.of(SERVER).lines("d2o_upstream_backend_up").size() == 2);
        for (int i = 0; i < 3; i++)
            assertThat(SERVER.get(HTTP1, "/page").body()).isEqualTo("ok");
        PROMETHEUS.awaitOutput("Server is ready to receive web requests");
    }

    @Test
    void scrapesTheCountsAndRaisesAnAlert() {
        awaitResult("d2o_requests_total{path=\"/\",status=\"2xx\"} == 3");
        awaitResult("d2o_cache_requests_total{result=\"hit\"} == 2");
        awaitResult("d2o_upstream_tries_total{result=\"2xx\"} == 1");
        awaitResult("ALERTS{alertname=\"D2oBackendDown\",backend=~\"" + DEAD + "/?\"}");
        assertThat(api("rules").toString()).doesNotContain("\"health\":\"err\"");
    }

    @Test
    void answersTheManualsQueries() {
        List<String> queries = matches("(?m)\\? \\| `(.*)` \\|$", read("docs/gateway.md"));
        assertThat(queries).isNotEmpty().allSatisfy(PrometheusTest::awaitResult);
    }

    @Test
    void promtoolAcceptsTheMetricsAndTheRules() {
        Scrape.of(SERVER).assertClean();
        Programs.run("promtool", "check", "rules", RULES.toString()).orFail();
        Programs.run("promtool", "test", "rules", Launcher.HOME + "/test/resources/alerts-test.yml")
                .orFail();
    }

    /** Prometheus takes a misspelt name for a metric that has no series yet, and so would never alert. */
    @Test
    void theRulesNameOnlyMetricsThatExistAndTheManualExplainsThem() {
        String rules = read("conf/alerts.yml");
        String text = Scrape.of(SERVER).text();
        assertThat(matches("\\b((?:d2o|jvm)_\\w+)", rules))
                .filteredOn(name -> !name.equals("d2o_last_reload_successful")) // Only a process has it.
                .isNotEmpty()
                .allMatch(name ->
                        Pattern.compile("(?m)^" + name + "[{ ]").matcher(text).find());
        assertThat(read("docs/gateway.md")).contains(matches("alert: (\\w+)", rules));
        assertThat(read("docs/metrics.md") + read("docs/upstreams.md") + read("docs/cache.md"))
                .contains(matches("# TYPE (d2o_\\w+)", text));
    }

    @Test
    void theStatusPageShowsTheBackendsAndTheCache() {
        assertThat(SERVER.get(HTTP1, "/status/json?show=live").body()).contains(DEAD, "\"key\": \"cache\"");
    }

    private static void awaitResult(String query) {
        Await.until("a result for " + query, () -> {
            JsonArray result =
                    api("query", "--data-urlencode", "query=" + query).getAsJsonArray("result");
            return !result.isEmpty();
        });
    }

    private static JsonObject api(String path, String... curlArguments) {
        Reply reply = Curl.get(HTTP1, "http://127.0.0.1:" + PORT + "/api/v1/" + path, curlArguments);
        assertThat(reply.status()).as(reply::body).isEqualTo(200);
        return JsonParser.parseString(reply.body()).getAsJsonObject().getAsJsonObject("data");
    }

    private static List<String> matches(String pattern, String text) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static String read(String file) {
        return Unchecked.get(() -> Files.readString(Launcher.HOME.resolve(file)));
    }
}
