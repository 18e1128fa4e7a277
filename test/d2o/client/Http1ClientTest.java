package d2o.client;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.client.Caller.Outcome;
import d2o.core.Fetcher;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Pump;
import d2o.http.Request;
import d2o.http.Response;
import d2o.testing.Await;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class Http1ClientTest {
    private static final String OK = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
    private static final String CHUNKED = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
    private static final ClientOptions OPTIONS = Caller.options("proxy.timeout.keepalive: 60000");

    @AutoClose
    private final Caller caller = new Caller();

    @Test
    void sendsOnlyWhatItIsGivenAndReusesTheConnection() {
        try (var backend = MockBackend.answering(OK)) {
            Request named = Caller.request("GET", backend.url("/caf\u00c3\u00a9?q"), Body.EMPTY)
                    .withAuthority("site.example");
            named.headers().add("X-Mixed", "a").add("Host", "ignored");
            assertThat(caller.start(backend.url("/"), named, OPTIONS).await().text())
                    .isEqualTo("ok");
            caller.send("POST", backend.url("/"), Body.EMPTY, OPTIONS);

            assertThat(backend.requests().getFirst())
                    .isEqualTo("GET /caf\u00c3\u00a9?q HTTP/1.1\r\nhost: site.example\r\nX-Mixed: a\r\n\r\n");
            assertThat(backend.requests().getLast()).contains("content-length: 0\r\n");
            assertThat(backend.connections()).isEqualTo(1);
        }
    }

    @Test
    void deliversHintsHeadersAndTrailersAsReceived() {
        String response = "HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n"
                + "HTTP/1.1 200 OK\r\nSet-Cookie: a\r\nTransfer-Encoding: chunked\r\nSet-Cookie: b\r\n\r\n"
                + "1\r\na\r\n1\r\nb\r\n0\r\nx-sum: 3\r\n\r\n";
        try (var backend = MockBackend.answering(response)) {
            Outcome outcome = caller.get(backend.url("/"), OPTIONS);
            assertThat(outcome.informational).containsExactly(103);
            assertThat(outcome.headers).hasToString("Set-Cookie: a\nTransfer-Encoding: chunked\nSet-Cookie: b\n");
            assertThat(outcome.text()).isEqualTo("ab");
            assertThat(outcome.trailers).hasToString("x-sum: 3\n");
        }
    }

    @Test
    void answersWithoutContentEndAtOnce() {
        try (var backend = MockBackend.start(connection -> {
            for (String status : List.of("304 Not Modified", "200 OK", "204 No Content")) {
                connection.readHead();
                connection.send("HTTP/1.1 " + status + "\r\ncontent-length: 42\r\n\r\n");
            }
            connection.awaitClose();
        })) {
            assertThat(caller.get(backend.url("/"), OPTIONS).text()).isEmpty();
            Outcome head = caller.send("HEAD", backend.url("/"), Body.EMPTY, OPTIONS);
            assertThat(head.text()).isEmpty();
            assertThat(head.length).isEqualTo(42);
            assertThat(caller.get(backend.url("/"), OPTIONS).text()).isEmpty();
            assertThat(backend.connections()).isEqualTo(1);

            // What the 204 announced may yet come, and would be read as the next response.
            assertThat(caller.get(backend.url("/"), OPTIONS).text()).isEmpty();
            assertThat(backend.connections()).isEqualTo(2);
        }
    }

    @Test
    void readsABodyThatEndsWithItsConnection() {
        try (var backend = MockBackend.answering("HTTP/1.0 200 OK\r\n\r\nall of it")) {
            assertThat(caller.get(backend.url("/"), OPTIONS).text()).isEqualTo("all of it");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "HTTP/1.1 200 OK\r\nx-half",
                "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\n",
                "HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nabc",
                CHUNKED,
                CHUNKED + "5\r\nab",
                CHUNKED + "2\r\nab\r\n",
                CHUNKED + "2\r\nab\r\n0\r\n",
            })
    void aResponseThatBreaksOffFails(String start) {
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            connection.send(start);
        })) {
            Outcome outcome = caller.get(backend.url("/"), OPTIONS);
            assertThat(outcome.text()).isEqualTo("502 I/O error");
            assertThat(outcome.failure).hasMessageContaining(backend.url(""));
            assertThat(backend.connections()).isEqualTo(1);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SSH-2.0-OpenSSH\r\n\r\n",
                "ICY/1.0 200 OK\r\n\r\n",
                "HTTP/1.1 42 Odd\r\n\r\n",
                "HTTP/1.1 200 OK\r\ncolonless\r\n\r\n",
                "HTTP/1.1 200 OK\r\nx: a\rb\r\n\r\n",
                "HTTP/1.1 200 OK\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\nab",
                "HTTP/1.1 200 OK\r\ncontent-length: -1\r\n\r\n",
                "HTTP/1.1 200 OK\r\ntransfer-encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
                "HTTP/1.1 101 Switching Protocols\r\nupgrade: websocket\r\n\r\n",
                CHUNKED + "zz\r\n",
            })
    void aGarbledResponseFails(String response) {
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            connection.send(response);
            connection.awaitClose();
        })) {
            assertThat(caller.get(backend.url("/"), OPTIONS).text()).isEqualTo("502 invalid response");
        }
    }

    @Test
    void bytesAfterAResponseNeverAnswerTheNextRequest() {
        try (var backend = MockBackend.answering(OK + "HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\nevil")) {
            assertThat(caller.get(backend.url("/"), OPTIONS).text()).isEqualTo("ok");
            assertThat(caller.get(backend.url("/"), OPTIONS).text()).isEqualTo("ok");
            assertThat(backend.connections()).isEqualTo(2);
        }
    }

    @Test
    void onlyIdempotentRequestsAreSentAgainWhenAnOldConnectionCloses() {
        try (var backend = MockBackend.start(connection -> {
            byte[] body = connection.readBody(connection.readHead());
            connection.send("HTTP/1.1 200 OK\r\ncontent-length: " + body.length + "\r\n\r\n");
            connection.send(body);
            connection.readHead();
        })) {
            String url = backend.url("/");
            caller.get(url, OPTIONS);
            assertThat(caller.get(url, OPTIONS).status).isEqualTo(200);
            assertThat(caller.send("PUT", url, Body.of("again"), OPTIONS).text())
                    .isEqualTo("again");
            assertThat(caller.send("POST", url, Body.of("once"), OPTIONS).text())
                    .isEqualTo("502 I/O error");
            assertThat(backend.requests().stream().map(head -> head.split(" ", 2)[0]))
                    .containsExactly("GET", "GET", "GET", "PUT", "PUT", "POST");
        }
    }

    @Test
    void aRequestBodyThatBreaksOffNeverLooksComplete() {
        var received = new CompletableFuture<String>();
        try (var backend = MockBackend.start(connection -> received.complete(connection.readToEnd()))) {
            Chunks body = new Chunks(3, 64 << 10);
            body.failure = Failure.client(400, "bad chunk");
            assertThat(caller.send("POST", backend.url("/"), body, OPTIONS).text())
                    .isEqualTo("400 bad chunk");
            assertThat(Caller.await(received)).startsWith("POST").doesNotContain("\r\n0\r\n");
        }
    }

    @Test
    void aBackendThatStopsReadingStopsTheUploadAndTimesOut() {
        var done = new CountDownLatch(1);
        try (var backend = MockBackend.start(_ -> done.await())) {
            Chunks body = new Chunks(100_000, 64 << 10);
            ClientOptions options = Caller.options("proxy.timeout.io: 300", "proxy.timeout.connect: 60000");
            assertThat(caller.send("POST", backend.url("/"), body, options).text())
                    .isEqualTo("504 I/O timeout");
            assertThat(body.produced).hasValueLessThan(1000);
            assertThat(body.closed).isTrue();
            done.countDown();
        }
    }

    @Test
    void eachKindOfSilenceHasItsTimeout() {
        try (var backend = MockBackend.start(connection -> {
            if (connection.readHead().contains("/body")) connection.send(CHUNKED + "1\r\na\r\n");
            connection.awaitClose();
        })) {
            ClientOptions firstByte = Caller.options("proxy.timeout.first_byte: 50");
            ClientOptions io = Caller.options(
                    "proxy.timeout.io: 50", "proxy.timeout.connect: 60000", "proxy.timeout.first_byte: 60000");
            assertThat(caller.get(backend.url("/"), firstByte).text()).isEqualTo("504 first byte timeout");
            assertThat(caller.get(backend.url("/body"), io).text()).isEqualTo("504 I/O timeout");
        }
        try (var mute = MockBackend.start(MockBackend.Connection::awaitClose)) {
            ClientOptions connect = OPTIONS.withTimeout(Duration.ofMillis(50));
            assertThat(caller.get("https://127.0.0.1:" + mute.port(), connect).text())
                    .isEqualTo("504 connection timeout");
        }
    }

    @Test
    void aReaderThatLagsHoldsTheBackendBackAndIsNotTakenForItsSilence() throws InterruptedException {
        int megabytes = 48;
        var sent = new AtomicInteger();
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            connection.send("HTTP/1.1 200 OK\r\ncontent-length: " + (megabytes << 20) + "\r\n\r\n");
            for (; sent.get() < megabytes; sent.incrementAndGet()) connection.send(new byte[1 << 20]);
        })) {
            var response = new CompletableFuture<Response>();
            ClientOptions options = Caller.options(
                    "proxy.timeout.io: 1500", "proxy.timeout.connect: 60000", "proxy.timeout.first_byte: 60000");
            caller.start(
                    backend.url("/"),
                    Caller.request("GET", backend.url("/"), Body.EMPTY),
                    options,
                    Caller.listenerFor(response));
            Body body = Caller.await(response).body();
            Thread.sleep(1800);
            assertThat(sent).hasValueLessThan(megabytes);

            Outcome rest = new Outcome();
            caller.loop().execute(new Pump(body, rest)::run);
            assertThat(rest.await().failure).isNull();
            assertThat(rest.body.length()).isEqualTo(megabytes << 20);
        }
    }

    @Test
    void cancellingClosesTheConnectionAndSilencesTheListener() {
        var closed = new CompletableFuture<Boolean>();
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            closed.complete(connection.isClosedByPeer());
        })) {
            Outcome outcome = new Outcome();
            String url = backend.url("/");
            Fetcher.Call call = caller.start(url, Caller.request("GET", url, Body.EMPTY), OPTIONS, outcome);
            Await.until("the request", () -> !backend.requests().isEmpty());
            caller.loop().execute(call::cancel);
            assertThat(Caller.await(closed)).isTrue();
            assertThat(caller.onLoop(outcome.done::isDone)).isFalse();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 20})
    void anIdleConnectionIsClosed(int keepalive) {
        var closed = new CompletableFuture<Boolean>();
        try (var backend = MockBackend.start(connection -> {
            connection.readHead();
            connection.send(OK);
            closed.complete(connection.isClosedByPeer());
        })) {
            caller.get(backend.url("/"), Caller.options("proxy.timeout.keepalive: " + keepalive));
            assertThat(Caller.await(closed)).isTrue();
            assertThat(backend.requests().getFirst().contains("connection: close"))
                    .isEqualTo(keepalive == 0);
        }
    }

    @Test
    void refusesWhatWouldBeReadAsTwoRequests() {
        try (var backend = MockBackend.answering(OK)) {
            Outcome outcome = caller.send("GET / HTTP/1.1\r\n\r\nGET", backend.url("/"), Body.EMPTY, OPTIONS);
            assertThat(outcome.failure).hasMessageContaining("malformed method");
            assertThat(backend.connections()).isZero();
        }
    }

    @Test
    void namesTheBackendThatRefuses() {
        String origin = "http://127.0.0.1:" + Programs.freePort();
        Outcome outcome = caller.get(origin, OPTIONS);
        assertThat(outcome.text()).isEqualTo("502 connection refused");
        assertThat(outcome.failure).hasMessageContaining(origin);
    }
}
