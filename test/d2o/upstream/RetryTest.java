package d2o.upstream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.upstream.NamedBackend.Fault;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetryTest {
    private static final byte[] PAYMENT = "payment".getBytes(UTF_8);

    @AutoClose
    private final NamedBackend a = new NamedBackend("a");

    @AutoClose
    private final NamedBackend b = new NamedBackend("b");

    @AutoClose
    private final NamedBackend c = new NamedBackend("c");

    @ParameterizedTest
    @CsvSource({"CLOSES, /, 502", "STAYS_SILENT, /hasty, 504"})
    void aGetMovesOnButAPostOrAPatchReachesOneBackendOnce(Fault fault, String path, int status) {
        a.fault = fault;
        try (var gateway = Gateway.to("[{url: %s, weight: 256}, %s]", a, b)) {
            assertThat(gateway.ask("POST", path, PAYMENT).status()).isEqualTo(status);
            assertThat(gateway.ask("PATCH", path, PAYMENT).status()).isEqualTo(status);
            assertThat(a.received).hasSize(2);
            assertThat(b.received).isEmpty();
            assertThat(gateway.get(path).body()).isEqualTo("b");
            assertThat(a.received).hasSize(3);
            assertThat(gateway.server.errorLog()).contains("; trying " + b.url());
        }
    }

    @EveryProtocol
    void aPostMovesOnWithItsBodyIfTheConfigSaysSo(Protocol protocol) {
        a.fault = Fault.CLOSES;
        try (var gateway = Gateway.to("{backends: [%s, %s], retry: {non-idempotent: ON}}", a, b)) {
            assertThat(gateway.server.get(protocol, "/", "-d", "payment").body())
                    .isEqualTo("b");
            assertThat(b.received)
                    .singleElement()
                    .satisfies(request -> assertThat(request.body()).isEqualTo(PAYMENT));
        }
    }

    @ParameterizedTest
    @CsvSource({"1024, 200", "262144, 200", "10485760, 503"})
    void aPutIsRetriedWithTheSameBytesIfTheyWereKept(int size, int status) {
        byte[] content = new byte[size];
        new Random(size).nextBytes(content);
        a.status = 503;
        try (var gateway = Gateway.to("{backends: [%s, %s], retry: {on: [503]}}", a, b)) {
            assertThat(gateway.ask("PUT", "/", content).status()).isEqualTo(status);
            assertThat(a.received)
                    .singleElement()
                    .satisfies(request -> assertThat(request.body()).isEqualTo(content));
            assertThat(b.received)
                    .hasSize(status == 200 ? 1 : 0)
                    .allSatisfy(request -> assertThat(request.body()).isEqualTo(content));
        }
    }

    @Test
    void aRetryInTheMiddleOfAnUploadCarriesBothHalves() {
        try (var early = MockBackend.start(connection -> {
                    connection.readHead();
                    connection.readBytes(3);
                    connection.send("HTTP/1.1 503 X\r\ncontent-length: 0\r\n\r\n");
                    connection.awaitClose();
                });
                var gateway = Gateway.to("{backends: ['" + early.url("/") + "', %s], retry: {on: 503}}", b);
                var client = gateway.open("PUT", "/", new byte[0], "content-length: 7")) {
            client.send("pay");
            Await.until("the retry", () -> !b.heads().isEmpty());
            client.send("ment");
            assertThat(client.readReply().body()).isEqualTo("b");
            assertThat(b.received.getFirst().body()).isEqualTo(PAYMENT);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ON                    | 503 | a
            {on: 502}             | 503 | a
            {on: 503}             | 503 | b
            {on: [503], tries: 3} | 200 | c
            """)
    void aStatusIsRetriedOnlyIfChosenAndAsOftenAsAllowed(String retry, int status, String last) {
        a.status = b.status = 503;
        try (var gateway = Gateway.to("{backends: [%s, %s, %s], retry: " + retry + "}", a, b, c)) {
            Reply reply = gateway.get("/");
            assertThat(reply.status()).isEqualTo(status);
            assertThat(reply.body()).isEqualTo(last);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"OFF", "{on: timeout}"})
    void withoutRetriesOnlyARequestThatWasNeverSentMovesOn(String retry) {
        a.fault = Fault.CLOSES;
        String dead = "'http://127.0.0.1:" + Programs.freePort() + "'";
        try (var gateway = Gateway.to("{backends: [" + dead + ", %s, %s], retry: " + retry + "}", a, b)) {
            assertThat(gateway.get("/").status()).isEqualTo(502);
            assertThat(a.received).hasSize(1);
            assertThat(b.received).isEmpty();
        }
    }

    @Test
    void theBudgetKeepsRetriesFromMultiplyingAnOutage() {
        a.status = b.status = c.status = 503;
        try (var gateway = Gateway.to("{backends: [%s, %s, %s], retry: {on: 503, tries: 3}, ejection: OFF}", a, b, c)) {
            gateway.answers(200);
            // A fifth of the requests, ten more, and one for each second of the test. Without a budget it is 600.
            assertThat(a.received.size() + b.received.size() + c.received.size())
                    .isBetween(210, 320);
            assertThat(gateway.server.errorLog()).contains("upstream app: no retry, as the budget is spent");
        }
    }

    @Test
    void retriesThatSucceedDoNotUseUpTheBudget() {
        a.fault = Fault.CLOSES;
        try (var gateway = Gateway.to("{backends: [%s, %s], retry: {budget: 0}, ejection: OFF}", a, b)) {
            assertThat(gateway.answers(50)).isEqualTo("b".repeat(50));
            assertThat(a.received).hasSize(50);
        }
    }

    @Test
    void theAccessLogNamesTheBackendAndCountsTheTries() {
        a.fault = Fault.CLOSES;
        try (var folder = Scratch.create()) {
            Path log = folder.resolve("access.log");
            String global =
                    "access-log: {path: " + log + ", format: '%{proxy.upstream}x %{proxy.backend}x %{proxy.tries}x'}";
            try (var gateway = new Gateway(global, "[%s, %s]", a, b)) {
                gateway.get("/");
                a.fault = Fault.NONE;
                gateway.get("/");
            }
            assertThat(log).hasContent("app %s 2\napp %s 1".formatted(b.url(), a.url()));
        }
    }
}
