package d2o.handler.fastcgi;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Applications that misbehave, or that must do something at a given moment. The path says what. */
class FaultTest {
    private static final Semaphore HANG_UPS = new Semaphore(0);
    private static final Semaphore RESUME = new Semaphore(0);
    private static final AtomicLong FLOODED = new AtomicLong();
    private static final long FLOOD_BYTES = 1L << 30;
    private static MockBackend backend;
    private static int deadPort;
    private static TestServer server;

    private static final Semaphore PROBES = new Semaphore(0);

    @BeforeAll
    static void start() {
        backend = MockBackend.start(FaultTest::answer);
        deadPort = Programs.freePort();
        server = TestServer.withPaths("""
                /: {fastcgi.connect: PORT}
                /slow: {fastcgi.connect: PORT, fastcgi.timeout.io: 100}
                /kept: {fastcgi.connect: PORT, fastcgi.timeout.keepalive: 60000}
                /down: {fastcgi.connect: DEAD}
                /nowhere: {fastcgi.connect: {type: unix, port: /nonexistent/app.sock}}
                """.replace("PORT", "" + backend.port()).replace("DEAD", "" + deadPort));
    }

    private static void answer(MockBackend.Connection connection) throws Exception {
        Map<String, String> params = readParams(connection);
        String what = params.get("PATH_INFO").substring(1);
        if (!what.equals("early") && !what.equals("echo")) skipInput(connection);
        switch (what) {
            case "http" -> connection.send("HTTP/1.1 400 Bad Request\r\n\r\n");
            case "closed" -> connection.close();
            case "headless" -> finish(connection, "x: 1\r\n");
            case "malformed" -> finish(connection, "no colon\r\n\r\n");
            case "status" -> finish(connection, "Status: 101\r\n\r\n");
            case "split" -> finish(connection, "x: a\rb\r\n\r\n");
            case "lengths" -> finish(connection, "Content-Length: 1\nContent-Length: 2\n\nab");
            case "short" -> finish(connection, "Content-Length: 9\n\nab");
            case "moved" -> finish(connection, "Location: https://other.test/x\n\n");
            case "nph" -> finish(connection, "HTTP/1.1 404 Not Found\r\n\r\n");
            case "cut" -> output(connection, "\nab");
            case "names" -> finish(connection, "\n" + params.keySet());
            case "bytewise" -> {
                for (char c : "Location: /x\nStatus: 201 Made\r\n\r\nok".toCharArray()) output(connection, "" + c);
                finish(connection, "");
            }
            case "early" -> {
                finish(connection, "Status: 413\n\nenough");
                connection.awaitClose();
            }
            case "echo" -> {
                output(connection, "\n");
                for (byte[] in = readRecord(connection); in.length > 0; in = readRecord(connection)) {
                    output(connection, new String(in, ISO_8859_1));
                }
                finish(connection, "");
            }
            case "flood" -> {
                output(connection, "\n");
                while (FLOODED.addAndGet(60_000) < FLOOD_BYTES) output(connection, "x".repeat(60_000));
            }
            case "kept/twice" -> {
                finish(connection, "\nfirst");
                answerProbe(connection);
                readParams(connection);
                skipInput(connection);
                finish(connection, "\nsecond");
                answerProbe(connection);
                readParams(connection);
            }
            case "wait" -> {
                RESUME.release();
                connection.awaitClose();
                HANG_UPS.release();
            }
            default -> connection.awaitClose();
        }
    }

    @AfterAll
    static void stop() {
        server.close();
        backend.close();
    }

    @ParameterizedTest
    @CsvSource({
        "/http, it does not speak FastCGI",
        "/closed, it closed the connection",
        "/headless, it ended its response within the headers",
        "/malformed, malformed header \"no colon\"",
        "/status, malformed header \"Status: 101\"",
        "/split, malformed header \"x: a",
        "/lengths, malformed header \"Content-Length: 2\""
    })
    void namesAGarbledApplication(String path, String reason) {
        assertThat(server.get(Protocol.H2C, path).status()).isEqualTo(503);
        assertThat(server.errorLog().lines())
                .anyMatch(line -> line.contains("FastCGI 127.0.0.1:" + backend.port()) && line.contains(reason));
    }

    @Test
    void takesTheStatusFromALocationOrAStatusLine() {
        Reply moved = server.get(Protocol.HTTP1, "/moved");
        assertThat(moved.status()).isEqualTo(302);
        assertThat(moved.header("location")).isEqualTo("https://other.test/x");
        assertThat(server.get(Protocol.HTTP1, "/nph").status()).isEqualTo(404);
    }

    @EveryProtocol
    void namesAnApplicationThatIsDownOrSlow(Protocol protocol) {
        assertThat(server.get(protocol, "/down").status()).isEqualTo(503);
        assertThat(server.get(protocol, "/nowhere").status()).isEqualTo(503);
        assertThat(server.get(protocol, "/slow").status()).isEqualTo(504);
        assertThat(server.errorLog())
                .contains("FastCGI 127.0.0.1:" + deadPort + ": connection failure")
                .contains("FastCGI [unix:/nonexistent/app.sock]: connection failure")
                .contains("timeout (no progress for 100 ms)");
    }

    @EveryProtocol
    void neverPassesOffAPartAsTheWhole(Protocol protocol) {
        for (String path : List.of("/short", "/cut")) {
            Reply reply = server.get(protocol, path);
            assertThat(reply.exitCode() != 0 || reply.status() == 503)
                    .as("%s", reply)
                    .isTrue();
        }
    }

    @EveryProtocol
    void withholdsTheProxyHeader(Protocol protocol) {
        assertThat(server.get(protocol, "/names", "-H", "Proxy: http://a.test", "-H", "Other: 1")
                        .body())
                .contains("HTTP_OTHER")
                .doesNotContain("HTTP_PROXY");
    }

    @Test
    void readsAHeadThatComesByteByByte() {
        Reply reply = server.get(Protocol.HTTP1, "/bytewise");
        assertThat(reply.status()).isEqualTo(201);
        assertThat(reply.header("location")).isEqualTo("/x");
        assertThat(reply.body()).isEqualTo("ok");
    }

    @Test
    void passesOnAnAnswerThatComesBeforeTheUploadEnds() {
        try (var client = RawConnection.to(server.port())) {
            client.send("POST /early HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\nsome");
            Reply reply = client.readReply();
            assertThat(reply.status()).isEqualTo(413);
            assertThat(reply.body()).isEqualTo("enough");
        }
    }

    @Test
    void streamsBothWaysAtOnce() {
        try (var client = RawConnection.to(server.port())) {
            client.send("POST /echo HTTP/1.0\r\nContent-Length: 8\r\n\r\nping");
            assertThat(client.readHeadReply().status()).isEqualTo(200);
            assertThat(client.readBytes(4)).asString(ISO_8859_1).isEqualTo("ping");
            client.send("pong");
            assertThat(client.readToEnd()).isEqualTo("pong");
        }
    }

    @Test
    void stopsReadingWhileTheClientLags() {
        try (var client = RawConnection.to(server.port())) {
            client.send("GET /flood HTTP/1.1\r\nHost: a\r\n\r\n");
            assertThat(client.readHeadReply().status()).isEqualTo(200);
            Await.until("the flood to stall", () -> {
                long before = FLOODED.get();
                server.get(Protocol.HTTP1, "/names");
                return FLOODED.get() == before;
            });
            assertThat(FLOODED.get()).isLessThan(FLOOD_BYTES / 8);
        }
    }

    @Test
    void hangsUpWhenTheClientDoes() {
        try (var client = RawConnection.to(server.port())) {
            client.send("GET /wait HTTP/1.1\r\nHost: a\r\n\r\n");
            Await.until("the request to arrive", RESUME::tryAcquire);
            client.reset();
        }
        Await.until("the server to hang up", HANG_UPS::tryAcquire);
    }

    @Test
    void reusesAConnectionAndRepeatsOnlyWhatIsSafe() {
        for (String expected : List.of("first", "second", "first", "second")) {
            assertThat(server.get(Protocol.HTTP1, "/kept/twice").body()).isEqualTo(expected);
            Await.until("the answer to the probe", PROBES::tryAcquire);
        }
        assertThat(server.get(Protocol.HTTP1, "/kept/twice", "-d", "x").status())
                .isEqualTo(503);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            fastcgi.connect: 70000                                    | between 1 and 65535
            fastcgi.connect: {host: "a b", port: 1}                   | a name or an address
            fastcgi.connect: {type: udp, port: 1}                     | one of tcp, unix
            fastcgi.spawn: ""                                         | expected a command
            fastcgi.spawn: {command: "true", user: no-such-user}      | no user named "no-such-user"
            file.custom-handler: {fastcgi.connect: 1}                 | "extension" is missing
            file.custom-handler: {extension: .php}                    | exactly one handler
            file.custom-handler: {extension: php, fastcgi.connect: 1} | starts with a dot
            """)
    void refusesBadValues(String directive, String message) {
        assertThatThrownBy(() -> TestServer.withPaths("/: {" + directive + "}")).hasMessageContaining(message);
    }

    private static Map<String, String> readParams(MockBackend.Connection connection) throws IOException {
        readRecord(connection);
        var pairs = new ByteArrayOutputStream();
        for (byte[] part = readRecord(connection); part.length > 0; part = readRecord(connection)) pairs.write(part);
        return Records.params(pairs.toByteArray());
    }

    private static void answerProbe(MockBackend.Connection connection) {
        readRecord(connection);
        connection.send(Records.header(Records.GET_VALUES_RESULT, Records.MANAGEMENT_ID, 0));
        PROBES.release();
    }

    private static void skipInput(MockBackend.Connection connection) {
        if (readRecord(connection).length > 0) skipInput(connection);
    }

    private static byte[] readRecord(MockBackend.Connection connection) {
        return connection.readBytes(ByteBuffer.wrap(connection.readBytes(8)).getChar(4));
    }

    private static void output(MockBackend.Connection connection, String text) {
        connection.send(Records.header(Records.STDOUT, 1, text.length()));
        connection.send(text);
    }

    private static void finish(MockBackend.Connection connection, String text) {
        output(connection, text);
        connection.send(Arrays.copyOf(Records.header(Records.END_REQUEST, 1, 8), 16));
    }
}
