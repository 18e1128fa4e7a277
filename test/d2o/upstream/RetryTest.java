package d2o.upstream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import d2o.upstream.NamedBackend.Fault;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RetryTest {
    private static final byte[] PAYMENT = "payment".getBytes(UTF_8);
    private static final String EMPTY_SETTINGS = "000000040000000000";
    private static final String GOAWAY_BEFORE_ANY_STREAM = "000008070000000000" + "0000000000000000";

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
    void aPostThatAStoppingHttp2BackendRefusedUnreadMovesOnWithItsBody() {
        AtomicBoolean stopped = new AtomicBoolean();
        try (var stopping = MockBackend.start(connection -> {
                    if (stopped.getAndSet(true)) return;
                    connection.send(HexFormat.of().parseHex(EMPTY_SETTINGS));
                    StringBuilder input = new StringBuilder();
                    while (input.indexOf("payment") < 0)
                        input.append((char) connection.readBytes(1)[0]);
                    connection.send(HexFormat.of().parseHex(GOAWAY_BEFORE_ANY_STREAM));
                    connection.awaitClose();
                });
                var other = TestServer.withPaths("/: {proxy.reverse.url: '" + b.url() + "'}");
                var gateway = new Gateway(
                        "proxy.http2.ratio: 100\nproxy.http2.force-cleartext: ON",
                        "['" + stopping.url("/") + "', '" + other.url(Protocol.HTTP1, "/") + "']")) {
            assertThat(gateway.ask("POST", "/", PAYMENT).body()).isEqualTo("b");
            assertThat(stopping.connections()).isEqualTo(2);
            assertThat(b.received.getFirst().body()).isEqualTo(PAYMENT);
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
    void aBurstThatAHungBackendHeldMovesOnAllAtOnce() {
        a.fault = Fault.STAYS_SILENT;
        b.fault = Fault.WAITS;
        b.answers.release(100);
        try (var gateway = Gateway.to("{backends: [%s, %s], ejection: {time: 600}}", a, b)) {
            List<RawConnection> clients = IntStream.range(0, 200)
                    .mapToObj(_ -> gateway.open("GET", "/", new byte[0]))
                    .toList();
            Await.until("all to arrive", () -> a.received.size() == 100 && b.received.size() == 100);
            a.close();
            // No retry is answered, and so refunded, before all have begun.
            Await.until("the retries", () -> b.received.size() == 200);
            b.answers.release(100);
            assertThat(clients).map(client -> client.readReply().body()).containsOnly("b");
            clients.forEach(RawConnection::close);
        }
    }

    @Test
    void anOutageOfAllBackendsEndsTheRetriesByEjectingThem() {
        a.status = b.status = c.status = 503;
        try (var gateway =
                Gateway.to("{backends: [%s, %s, %s], retry: {on: 503, tries: 3}, ejection: {time: 600}}", a, b, c)) {
            gateway.answers(100);
            assertThat(a.received.size() + b.received.size() + c.received.size())
                    .isBetween(101, 115);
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
