package d2o.ruby.rack;

import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HttpRequestTest {
    @AutoClose
    static final Sandbox ruby = new Sandbox();

    private static final String OK =
            "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nX-A: 1\r\nx-a: 2\r\nKeep-Alive: 5\r\n\r\nok";
    private static final String RELAY =
            "->(env) { http_request('%s', method: env['REQUEST_METHOD'], body: env['rack.input']).join }";

    @Test
    void joinGivesOneTripleWhoseBodyCanBeUsedOnce() {
        try (var backend = MockBackend.answering(OK)) {
            assertThat(ruby.eval("""
                            call = http_request("%s")
                            status, headers, body = call.join
                            [call.class, call.join.equal?(call.join), status, headers, body.class, body.join, (body.join rescue $!.message)]
                            """, backend.url("/")))
                    .isEqualTo("[H2O::HttpRequest, true, 200, {\"x-a\" => \"1\\n2\", \"content-length\" => \"2\"},"
                            + " H2O::HttpInputStream, \"ok\", \"http response body is already consumed\"]");
        }
    }

    @Test
    void callsRunSideBySide() {
        CountDownLatch arrived = new CountDownLatch(3);
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            arrived.countDown();
            arrived.await();
            connection.send(OK);
        })) {
            assertThat(ruby.eval("3.times.map { http_request('%s') }.map { _1.join[2].join }.join", backend.url("/")))
                    .isEqualTo("okokok");
        }
    }

    @Test
    void sendsWhatItIsGivenAndNothingElse() {
        try (var backend = MockBackend.answering(OK)) {
            ruby.eval("""
                    headers = { "X_ONE" => 1, "x_two" => %%w[a b], "host" => "ignored", "Content-Length" => 99, "upgrade" => "x" }
                    http_request("%s", { method: "PUT", headers: headers, body: "hi", authority: "site.test", other: 1 }).join
                    """, backend.url("/a?b"));
            assertThat(backend.requests().getFirst().strip().toLowerCase().lines())
                    .containsExactlyInAnyOrder(
                            "put /a?b http/1.1",
                            "host: site.test",
                            "x-one: 1",
                            "x_two: a",
                            "x_two: b",
                            "content-length: 2");
        }
    }

    @Test
    void aStrippedKeyIsNotStrippedAgain() {
        try (var backend = MockBackend.answering(OK)) {
            ruby.serve("""
                    lambda do |env|
                      headers = env.filter_map { |key, value| [key.delete_prefix("HTTP_"), value] if key.start_with?("HTTP_") }
                      http_request("%s", headers: headers).join
                    end""", backend.url("/"));
            ruby.get(HTTP1, "", "-H", "Http-X-Role: admin");
            assertThat(backend.requests().getFirst())
                    .contains("\nhttp-x-role: admin")
                    .doesNotContain("\nx-role");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            "ftp://127.0.0.1/"                             | must start with http:// or https://
            "http://127.0.0.1:1/a b"                       | must be escaped
            "http://127.0.0.1:1/", method: "GET /x"        | invalid method
            "http://127.0.0.1:1/", authority: "a\\r\\nb"   | invalid authority
            "http://127.0.0.1:1/", timeout: -1             | timeout must be a positive number
            "http://127.0.0.1:1/", body: 5                 | body must be a String or respond to read
            """)
    void badArgumentsRaise(String arguments, String message) {
        assertThat(ruby.eval("begin; http_request(%s); rescue ArgumentError; $!.message; end", arguments))
                .contains(message);
    }

    @Test
    void networkFailuresAreAnswersNotExceptions() {
        String outcome =
                "status, headers, body = http_request('%s', timeout: %s).join; [status, headers['client-warning'], body.join]";
        assertThat(ruby.eval(outcome, "http://127.0.0.1:" + Programs.freePort(), 30))
                .isEqualTo("[500, \"connection refused\", \"connection refused\"]");
        try (var silent = MockBackend.start(MockBackend.Connection::readToEnd)) {
            assertThat(ruby.eval(outcome, silent.url("/"), 0.2))
                    .matches("\\[500, \"(first byte|connection) timeout\".*");
        }
    }

    @ParameterizedTest
    @CsvSource({"GET, 204 No Content", "GET, 304 Not Modified", "HEAD, 200 OK"})
    void responsesWithoutContentJoinAtOnce(String method, String status) {
        try (var backend = MockBackend.answering("HTTP/1.1 " + status + "\r\ncontent-length: 5\r\n\r\n")) {
            assertThat(ruby.eval("http_request('%s', method: '%s').join[2].join.inspect", backend.url("/"), method))
                    .isEqualTo("\"\"");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "5\r\nab", "2\r\nab\r\n"})
    void aBodyThatBreaksOffNeverLooksWhole(String sent) {
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            connection.send("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + sent);
        })) {
            assertThat(ruby.eval("http_request('%s').join[2].join rescue $!.class", backend.url("/")))
                    .isEqualTo("H2O::BrokenBody");
            ruby.serve(RELAY, backend.url("/"));
            for (Protocol protocol : Protocol.values()) {
                Reply reply = ruby.get(protocol, "");
                assertThat(reply.exitCode() != 0 || reply.status() == 502)
                        .as("%s", reply)
                        .isTrue();
            }
        }
    }

    @Test
    void chunksAreBinaryAndLoseNoPartOfACharacter() {
        CountDownLatch firstRead = new CountDownLatch(1);
        try (var backend = MockBackend.start(connection -> {
            if (connection.readHead().contains("/read")) firstRead.countDown();
            else {
                connection.send("HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\na\u00c3".getBytes(ISO_8859_1));
                firstRead.await();
                connection.send(new byte[] {(byte) 0xa9});
            }
        })) {
            assertThat(ruby.eval("""
                            http_request("%s").join[2].each.map { |chunk| http_request("%s"); chunk.inspect }.join("|")
                            """, backend.url("/"), backend.url("/read"))).isEqualTo("\"a\\xC3\"|\"\\xA9\"");
        }
    }

    @Test
    void anEditedBodyIsNotCutToTheFetchedLength() {
        try (var backend = MockBackend.answering(OK)) {
            ruby.serve(
                    "->(env) { status, headers, body = http_request('%s').join; [status, headers, [body.join * 3]] }",
                    backend.url("/"));
            assertThat(ruby.get().body()).isEqualTo("okokok");
        }
    }

    @Test
    void anUnreadBodyGivesItsConnectionBackAndStaysReadable() {
        try (var backend = MockBackend.answering(OK)) {
            for (int i = 0; i < 5; i++) ruby.eval("$kept = http_request('%s').join", backend.url("/"));
            assertThat(ruby.eval("$kept[2].join")).isEqualTo("ok");
            assertThat(backend.connections()).isLessThan(5);
        }
    }

    @Test
    void aCallThatNobodyWaitsForStillDeliversTheRequestBody() {
        List<String> bodies = new java.util.concurrent.CopyOnWriteArrayList<>();
        try (var mirror =
                MockBackend.start(connection -> bodies.add(new String(connection.readBody(connection.readHead()))))) {
            ruby.serve(
                    "->(env) { http_request('%s', method: 'POST', body: env['rack.input']); [399, {}, []] }",
                    mirror.url("/"));
            assertThat(ruby.get(HTTP1, "", "-d", "copy me").body()).endsWith("body=copy me");
            Await.until("the copy", () -> bodies.contains("copy me"));
        }
    }

    @Test
    void anEarlyAnswerReachesAClientThatIsStillSending() {
        try (var backend = MockBackend.start(connection -> {
                    connection.readHead();
                    connection.send("HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n");
                    connection.readToEnd();
                });
                var client = RawConnection.to(ruby.server().port())) {
            ruby.serve(RELAY, backend.url("/"));
            client.send("POST /app HTTP/1.1\r\nhost: a\r\ncontent-length: 50000000\r\n\r\nthe start");
            assertThat(client.readReply().status()).isEqualTo(413);
        }
    }

    @EveryProtocol
    void upstreamReadsPauseWhileTheClientLags(Protocol protocol) throws Exception {
        String chunk = "10000\r\n" + "x".repeat(0x10000) + "\r\n";
        var sent = new AtomicLong();
        var offered = new AtomicLong(1 << 30);
        try (var folder = Scratch.create();
                var backend = MockBackend.start(connection -> {
                    connection.readHead();
                    connection.send("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n");
                    while (sent.get() < offered.get()) {
                        sent.addAndGet(0x10000);
                        connection.send(chunk);
                    }
                    connection.send("0\r\n\r\n");
                })) {
            ruby.serve(RELAY, backend.url("/"));
            Path fifo = folder.resolve("fifo");
            Programs.run("mkfifo", fifo.toString()).orFail();
            try (var client = Curl.download(protocol, ruby.server().url(protocol, "/app"), fifo);
                    var unread = Files.newInputStream(fifo)) {
                Await.until("the backend to stall", () -> {
                    long before = sent.get();
                    ruby.eval("sleep 0.1");
                    return sent.get() == before;
                });
                assertThat(sent.get()).isLessThan(128 << 20);
                offered.set(0);
                assertThat(unread.transferTo(OutputStream.nullOutputStream())).isEqualTo(sent.get());
                assertThat(client.awaitExit()).isZero();
            }
        }
    }

    @Test
    void worksOffTheFibersToo() {
        try (var backend = MockBackend.answering(OK)) {
            assertThat(ruby.eval("""
                            fetch = -> { http_request("%s").join[2].join }
                            Thread.new(&fetch).value + H2O.offload(&fetch) + Fiber.new { fetch.call }.resume
                            """, backend.url("/"))).isEqualTo("okokok");
        }
    }

    @Test
    void cancelDropsTheConnection() throws Exception {
        CountDownLatch closed = new CountDownLatch(1);
        try (var backend = MockBackend.silent(closed)) {
            ruby.eval("$call = http_request('%s')", backend.url("/"));
            Await.until("the request", () -> !backend.requests().isEmpty());
            assertThat(ruby.eval("$call.cancel; $call.join[1]['client-warning']"))
                    .isEqualTo("cancelled");
            closed.await();
        }
    }
}
