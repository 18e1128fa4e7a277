package d2o.upstream;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.Await;
import d2o.testing.MockBackend;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import d2o.upstream.NamedBackend.Fault;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HealthTest {
    private static final String PROBED = "{backends: [%s, %s], health: {path: /up, interval: 0.02, timeout: 60}}";

    @AutoClose
    private final NamedBackend a = new NamedBackend("a");

    @AutoClose
    private final NamedBackend b = new NamedBackend("b");

    @ParameterizedTest
    @CsvSource({"STAYS_SILENT, 200", "CLOSES, 200", "NONE, 500"})
    void byDefaultABackendThatKeepsFailingIsEjectedUntilItAnswersAgain(Fault fault, int status) {
        a.fault = fault;
        a.status = status;
        try (var gateway = Gateway.to("[%s, %s]", a, b)) {
            List<RawConnection> clients = IntStream.range(0, 10)
                    .mapToObj(_ -> gateway.open("POST", "/hasty", new byte[1]))
                    .toList();
            clients.forEach(RawConnection::readReply);
            clients.forEach(RawConnection::close);
            assertThat(gateway.column("State")).containsExactly("ejected", "up");
            assertThat(gateway.column("Failures")).containsExactly("5", "0");
            a.fault = Fault.NONE;
            a.status = 200;
            Await.until("a trial", () -> gateway.answers(1).equals("a"));
            assertThat(gateway.answers(4)).isEqualTo("baba");
            assertThat(gateway.server.errorLog()).contains(a.url() + " is ejected (", a.url() + " answers again");
        }
    }

    @Test
    void aBackendWhoseBodiesKeepBreakingOffIsEjected() {
        try (var cutting = MockBackend.start(connection -> {
                    connection.readHead();
                    connection.send("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\ncut");
                });
                var gateway =
                        Gateway.to("{backends: ['" + cutting.url("/") + "'], ejection: {failures: 2, time: 600}}")) {
            for (int i = 0; i < 2; i++) {
                try (var client = gateway.open("GET", "/", new byte[0])) {
                    client.awaitClose();
                }
            }
            assertThat(gateway.column("State")).containsExactly("ejected");
        }
    }

    @Test
    void metricsCountEachTryOverAReloadAndForgetABackendThatIsGone() {
        String rules = ", retry: {on: [error, 503]}, ejection: {failures: 2, time: 600}}";
        try (var gateway = Gateway.to("{backends: [%s, %s]" + rules, a, b)) {
            a.fault = Fault.CLOSES;
            gateway.get("/");
            gateway.reload("{backends: [%s, %s]" + rules, a, b);
            a.fault = Fault.NONE;
            a.status = 503;
            gateway.get("/");
            assertThat(gateway.get("/metrics")
                            .body()
                            .lines()
                            .filter(line -> line.matches("d2o_upstream_(?!.*_bucket).*")))
                    .contains(
                            sample("tries_total", a, "result=\"error\",", "1.0"),
                            sample("tries_total", a, "result=\"5xx\",", "1.0"),
                            sample("tries_total", b, "result=\"2xx\",", "2.0"),
                            sample("failures_total", a, "", "2.0"),
                            sample("backend_up", a, "", "0.0"),
                            sample("backend_up", b, "", "1.0"),
                            sample("open_requests", b, "", "0.0"),
                            sample("response_seconds_count", b, "", "2"),
                            "d2o_upstream_retries_total{upstream=\"app\"} 2.0");
            gateway.reload("[%s]", b);
            assertThat(gateway.get("/metrics").body())
                    .contains('"' + b.url() + '"')
                    .doesNotContain('"' + a.url() + '"');
        }
    }

    @Test
    void aSuccessBetweenFailuresStartsTheCountAgain() {
        try (var gateway = Gateway.to("{backends: [%s], ejection: {failures: 2}}", a)) {
            for (int status : List.of(500, 404, 500)) {
                a.status = status;
                gateway.get("/");
                assertThat(gateway.column("State")).containsExactly("up");
            }
            gateway.get("/");
            assertThat(gateway.column("State")).containsExactly("ejected");
        }
    }

    @Test
    void anEjectedBackendGetsNothingAlsoAfterAReloadUnlessNoOtherIsLeft() {
        String rules = ", ejection: {failures: 1, time: 600}}";
        a.status = 503;
        try (var gateway = Gateway.to("{backends: [%s, %s]" + rules, a, b)) {
            assertThat(gateway.answers(5)).isEqualTo("abbbb");
            gateway.reload("{backends: [%s, %s]" + rules, b, a);
            assertThat(gateway.answers(4)).isEqualTo("bbbb");
            gateway.reload("{backends: [%s]" + rules, a);
            assertThat(gateway.answers(1)).isEqualTo("a");
        }
    }

    @Test
    void anInlineListIsAnUpstreamWhoseHealthSurvivesAReload() {
        a.status = 503;
        String paths = "/api: {proxy.reverse.url: {backends: ['%s', '%s'], ejection: {failures: 1, time: 600}}}"
                .formatted(a.url(), b.url());
        try (var server = TestServer.withPaths(paths)) {
            assertThat(server.get(HTTP1, "/api").body()).isEqualTo("a");
            server.reloadWithPaths("", paths);
            for (int i = 0; i < 3; i++)
                assertThat(server.get(HTTP1, "/api").body()).isEqualTo("b");
            assertThat(server.errorLog()).contains("upstream default/api: backend " + a.url() + " is ejected");
        }
    }

    @Test
    void oneTrialAtATimeGoesToAnEjectedBackend() {
        a.status = 503;
        try (var gateway =
                Gateway.to("{backends: [%s, %s], ejection: {failures: 1, time: 0.001, max-time: 600}}", a, b)) {
            gateway.get("/");
            a.fault = Fault.WAITS;
            a.status = 200;
            assertThat(gateway.column("State")).containsExactly("ejected", "up");
            assertThat(gateway.answers(1)).isEqualTo("b");
            try (var trial = gateway.open("GET", "/", new byte[0])) {
                Await.until("the trial", () -> a.received.size() == 2);
                assertThat(gateway.answers(4)).isEqualTo("bbbb");
                a.answers.release();
                assertThat(trial.readReply().body()).isEqualTo("a");
            }
            assertThat(gateway.column("State")).containsExactly("up", "up");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void probesTakeABackendDownAndBringItBackOnEveryLoop(boolean reload) {
        String upstream = "{backends: [%s, %s], health: {path: /up, interval: 0.02, timeout: 60, fall: 2, rise: 3}}";
        a.probeAnswers = new Semaphore(0);
        try (var gateway = new Gateway("num-threads: 3", upstream, a, b)) {
            answerProbes(1, 200);
            answerProbes(1, 500);
            assertThat(gateway.column("State")).containsExactly("up", "up");
            answerProbes(1, 500);
            assertThat(gateway.column("State")).containsExactly("down", "up");
            if (reload) {
                int before = a.probes.get();
                gateway.reload(upstream, a, b);
                Await.until("the new config's probe", () -> a.probes.get() > before);
                // The old config's probe is answered first, and counts for nothing.
                Await.until("both probes to wait", () -> a.probeAnswers.getQueueLength() == 2);
                a.probeStatus = 200;
                a.probeAnswers.release();
                Await.until("one probe to be left", () -> a.probeAnswers.getQueueLength() == 1);
            }
            answerProbes(2, 200);
            assertThat(gateway.answers(12)).isEqualTo("b".repeat(12));
            answerProbes(1, 200);
            for (int connection = 0; connection < 6; connection++) {
                try (var client = gateway.open("GET", "/", new byte[0])) {
                    String first = client.readReply().body();
                    client.send("GET / HTTP/1.1\r\nhost: site\r\n\r\n");
                    assertThat(first + client.readReply().body()).isIn("ab", "ba");
                }
            }
            assertThat(gateway.server.errorLog())
                    .containsOnlyOnce(a.url() + " is down (/up: status 500)")
                    .containsOnlyOnce(a.url() + " is up (/up: status 200)");
        }
    }

    @Test
    void aReloadKeepsTheSickBackendOutAndTheGoodOneInAndEndsTheOldProbes() {
        a.probeStatus = 503;
        b.probeAnswers = new Semaphore(1);
        try (var gateway = Gateway.to(PROBED, a, b)) {
            gateway.await("State", "down", "up");
            Await.until("a probe to be under way", () -> b.probes.get() == 2);
            // A request that outlasts the reload keeps the old config open.
            b.fault = Fault.WAITS;
            try (var old = gateway.open("GET", "/", new byte[0])) {
                Await.until("the request", () -> b.received.size() == 1);
                b.fault = Fault.NONE;
                var reload = CompletableFuture.runAsync(() -> gateway.reload(PROBED.replace("/up", "/new"), a, b));
                do assertThat(gateway.answers(5)).isEqualTo("bbbbb");
                while (!reload.isDone());
                reload.join();
                Await.until("the new probes", () -> probesOf("/new") >= 3);
                long oldProbes = probesOf("/up");
                long newProbes = probesOf("/new");
                Await.until("more of them", () -> probesOf("/new") >= newProbes + 5);
                assertThat(probesOf("/up")).isEqualTo(oldProbes);
                b.answers.release();
                assertThat(old.readReply().body()).isEqualTo("b");
            }
            assertThat(a.received).isEmpty();
        }
    }

    @Test
    void aReloadThatFailsLeavesTheProbesAsTheyWere() {
        try (var gateway = Gateway.to(PROBED, a, b)) {
            String unopenable = PROBED.replace("/up", "/new") + "\naccess-log: /dev/null/access.log";
            assertThatThrownBy(() -> gateway.reload(unopenable, a, b)).hasMessageContaining("access.log");
            a.probeStatus = 500;
            gateway.await("State", "down", "up");
            assertThat(probesOf("/new")).isZero();
        }
    }

    @Test
    void whileAllAreDownRequestsAreRefusedAndProbesGoOn() {
        a.probeStatus = b.probeStatus = 500;
        try (var gateway = Gateway.to(PROBED, a, b)) {
            gateway.await("State", "down", "down");
            Reply refused = gateway.get("/");
            assertThat(refused.status()).isEqualTo(503);
            assertThat(refused.body()).isEqualTo("no healthy backend");
            b.probeStatus = 204;
            gateway.await("State", "down", "up");
            assertThat(gateway.answers(2)).isEqualTo("bb");
            gateway.reload("[%s, %s]", a, b);
            gateway.await("State", "up", "up");
        }
    }

    @Test
    void aProbeSaysWhatTheConfigAsksAndFailsOnAnotherStatusOrSilence() {
        b.probeAnswers = new Semaphore(0);
        String health = "{path: '/up?deep=1', host: app.test, status: [204], timeout: 0.5, interval: 600}";
        try (var gateway = Gateway.to("{backends: [%s, %s], health: " + health + "}", a, b)) {
            gateway.await("State", "down", "down");
            assertThat(a.heads())
                    .singleElement()
                    .asString()
                    .startsWith("GET /up?deep=1 HTTP/1.1\r\nhost: app.test\r\n");
        }
    }

    /** Returns once they have been counted, which the arrival of the next one shows. */
    private void answerProbes(int count, int status) {
        for (int i = 0; i < count; i++) {
            Await.until("a probe", a.probeAnswers::hasQueuedThreads);
            int seen = a.probes.get();
            a.probeStatus = status;
            a.probeAnswers.release();
            Await.until("the next probe", () -> a.probes.get() > seen);
        }
    }

    private static String sample(String name, NamedBackend backend, String result, String value) {
        return "d2o_upstream_%s{backend=\"%s\",%supstream=\"app\"} %s".formatted(name, backend.url(), result, value);
    }

    private long probesOf(String path) {
        return a.heads().stream().filter(head -> head.startsWith("GET " + path)).count();
    }
}
