package d2o.protocol.http1;

import static d2o.protocol.TransportFixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.core.Exchange;
import d2o.protocol.TransportFixture;
import d2o.testing.Await;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RandomBytes;
import d2o.testing.Reply;
import java.net.SocketException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class Http1Test {
    private static final String NEXT = get("/next");
    private static final String POST = "POST /count HTTP/1.1\r\nHost: site\r\n";
    private static final String CHUNKED = POST + "Transfer-Encoding: chunked\r\n\r\n";
    private static final String UPGRADE =
            "GET /upgrade HTTP/1.1\r\nHost: site\r\nConnection: keep-alive, Upgrade\r\nUpgrade: echo\r\n\r\n";

    @AutoClose
    private static final TransportFixture SITE = new TransportFixture("""
            limit-request-body: 100000000
            http1-request-timeout: 0
            http1-request-io-timeout: 0
            """);

    @AfterEach
    void everyExchangeEndsQuietly() {
        SITE.awaitAllEnded();
        assertThat(SITE.server.errorLog()).doesNotContain("Exception");
    }

    @Test
    void answersPipelinedRequestsInOrder() {
        try (var client = SITE.send(get("/hold") + POST + "Content-Length: 3\r\n\r\nabc" + NEXT.repeat(3000))) {
            TransportFixture.answer(SITE.awaitHeld(), "first");
            assertThat(client.readReply().body()).isEqualTo("first");
            assertThat(client.readReply().body()).isEqualTo("3");
            for (int i = 0; i < 3000; i++) assertThat(client.readReply().body()).contains("/next");
        }
    }

    @Test
    void readsARequestThatArrivesByteByByte() {
        try (var client = SITE.connect()) {
            for (char c : ("\r\n" + CHUNKED + "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nX-Sum: 6\r\nHost: other\r\n\r\n")
                    .toCharArray()) {
                client.send("" + c);
            }
            assertThat(client.readReply().body()).isEqualTo("3 X-Sum: 6\n");
        }
    }

    @Test
    void headCarriesNoBodyAndLeavesTheConnectionUsable() {
        int closed = SITE.bodiesClosed.get();
        try (var client = SITE.send("HEAD /pieces HTTP/1.1\r\nHost: site\r\n\r\n" + get("/pieces"))) {
            assertThat(client.readHeadReply().status()).isEqualTo(200);
            assertThat(client.readReply().body()).isEqualTo("ab");
            assertThat(SITE.bodiesClosed).hasValue(closed + 2);
        }
    }

    @Test
    void keepsAnHttp10ConnectionOnlyOnRequest() {
        try (var client = SITE.send("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\nGET / HTTP/1.0\r\n\r\n")) {
            assertThat(client.readReply().header("connection")).isEqualTo("keep-alive");
            assertThat(client.readReply().body()).startsWith("GET http://default / HTTP/1.0");
            assertThat(client.isClosedByPeer()).isTrue();
        }
    }

    @Test
    void endsAnHttp10BodyOfUnknownLengthByClosing() {
        try (var client = SITE.send("GET /pieces HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")) {
            assertThat(client.readToEnd()).doesNotContain("chunked").endsWith("\r\n\r\nab");
        }
    }

    @Test
    void resetsAnHttp10ConnectionWhoseBodyBroke() {
        try (var client = SITE.send("GET /broken HTTP/1.0\r\n\r\n")) {
            assertThatThrownBy(() -> client.socket().getInputStream().readAllBytes())
                    .isInstanceOf(SocketException.class);
        }
    }

    @Test
    void takesTheHostFromAnAbsoluteTarget() {
        try (var client = SITE.send(get("http://Other:81?q") + "OPTIONS * HTTP/1.1\r\nHost: site\r\n\r\n")) {
            assertThat(client.readReply().body()).startsWith("GET http://other:81 /?q ");
            assertThat(client.readReply().body()).startsWith("OPTIONS http://site * ");
        }
    }

    static Stream<String> malformed() {
        return Stream.of(
                CHUNKED + "3\rabc\r\n0\r\n\r\n",
                CHUNKED + "3;a\nb\r\nabc\r\n0\r\n\r\n",
                CHUNKED + "3\r\nabc0\r\n\r\n",
                CHUNKED + "3\nabc\r\n0\r\n\r\n",
                CHUNKED + "100000003\r\nabc\r\n0\r\n\r\n",
                CHUNKED + "0x3\r\nabc\r\n0\r\n\r\n",
                POST + "Content-Length: 3\r\nContent-Length: 4\r\n\r\nabc",
                POST + "Content-Length: 3, 4\r\n\r\nabc",
                POST + "Content-Length: +3\r\n\r\nabc",
                POST + "Content-Length: -1\r\n\r\n",
                POST + "Content-Length: 99999999999999999999\r\n\r\n",
                POST + "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                POST + "Content-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                POST + "Transfer-Encoding: chunked, gzip\r\n\r\n0\r\n\r\n",
                POST + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                POST + "Transfer-Encoding: identity\r\n\r\n",
                POST + "Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n",
                "POST /count HTTP/1.0\r\nConnection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                "POST /count HTTP/1.0\r\nContent-Length: 3\r\nContent-Length: 4\r\n\r\nabc",
                POST + "Transfer-Encoding:\r\n chunked\r\n\r\n0\r\n\r\n",
                "\r\n" + POST + "X: a\r\n\tb\r\n\r\n",
                "\r\r\n\r\n" + POST + "X: a\r\n b\r\n\r\n",
                CHUNKED + "00;x\r\nX: a\r\n b\r\n\r\n",
                get("/a#b"),
                get("http://site/a#b"),
                POST + "Host: other\r\n\r\n",
                POST + "X: a\rb\r\n\r\n",
                POST + "X: a\0b\r\n\r\n",
                POST + "no colon\r\n\r\n",
                POST + "X: " + "x".repeat(417_792) + "\r\n\r\n",
                "GET / HTTP/1.1\r\n\r\n",
                "GET / HTTP/3.0\r\nHost: site\r\n\r\n",
                "GET /\r\n\r\n",
                get("/a b"),
                get("/a\1b"),
                get("relative"),
                get("*"),
                get("ftp://site/"));
    }

    @ParameterizedTest(name = "{index}")
    @MethodSource
    void malformed(String request) {
        int handled = SITE.handled.get();
        try (var client = SITE.send(request + NEXT)) {
            Reply reply = client.readReply();
            assertThat(reply.status()).as("%.200s", request).isEqualTo(400);
            assertThat(reply.header("connection")).isEqualTo("close");
            assertThat(client.isClosedByPeer()).isTrue();
        }
        assertThat(SITE.handled).hasValue(handled);
    }

    @Test
    void refusesABadChunkThatComesAfterTheHandlerStarted() {
        try (var client = SITE.send(CHUNKED + "1\r\na\r\n")) {
            Await.until("the handler", () -> SITE.open.get() == 1);
            client.send("1\r\nbXX0\r\n\r\n" + NEXT);
            assertThat(client.readReply().status()).isEqualTo(400);
            assertThat(client.isClosedByPeer()).isTrue();
        }
    }

    @Test
    void takesALengthThatIsStatedTwice() {
        try (var client = SITE.send(POST + "Content-Length: 3\r\nContent-Length: 3\r\n\r\nabc" + NEXT)) {
            assertThat(client.readReply().body()).isEqualTo("3");
            assertThat(client.readReply().body()).contains("/next");
        }
    }

    @Test
    void aBodyMayLookLikeFoldedLines() {
        String body = " a\r\n b\r\n";
        String requests = POST + "Content-Length: 8\r\n\r\n" + body + CHUNKED + "08\r\n" + body + "\r\n0\r\n\r\n";
        try (var client = SITE.send(requests)) {
            for (char c : requests.toCharArray()) client.send("" + c);
            for (int i = 0; i < 4; i++) assertThat(client.readReply().body()).isEqualTo("8");
        }
    }

    @Test
    void onlyALengthOrChunksGiveARequestABody() {
        String draftHandshake =
                "GET / HTTP/1.1\r\nHost: site\r\nSec-WebSocket-Key1: a\r\nSec-WebSocket-Key2: b\r\n\r\n";
        try (var client = SITE.send(draftHandshake + NEXT)) {
            assertThat(client.readReply().status()).isEqualTo(200);
            assertThat(client.readReply().body()).startsWith("GET http://site /next ");
        }
    }

    @Test
    void takesALargeHead() {
        try (var client = SITE.send(POST + "X: " + "x".repeat(400_000) + "\r\n\r\n")) {
            assertThat(client.readReply().status()).isEqualTo(200);
        }
    }

    @Test
    void skipsABodyThatNobodyRead() {
        try (var client = SITE.send("POST /status?200 HTTP/1.1\r\nHost: site\r\nContent-Length: 500000\r\n\r\n")) {
            assertThat(client.readReply().body()).isEqualTo("content");
            client.send("x".repeat(500_000) + NEXT);
            assertThat(client.readReply().body()).contains("/next");
        }
    }

    @Test
    void anEarly413ReachesAClientThatSendsBeforeItReads() {
        try (var client = SITE.send(POST + "Content-Length: 100000001\r\n\r\n")) {
            client.send(new byte[20_000_000]);
            assertThat(client.readReply().status()).isEqualTo(413);
        }
    }

    @Test
    void holdsBackAnUploadUntilTheHandlerReads() {
        int size = 60_000_000;
        try (var client = SITE.send("POST /hold HTTP/1.1\r\nHost: site\r\nContent-Length: " + size + "\r\n\r\n")) {
            var upload = CompletableFuture.runAsync(() -> client.send(new byte[size]), Thread::startVirtualThread);
            Exchange exchange = SITE.awaitHeld();
            Supplier<Long> taken = () -> Long.valueOf(exchange.transport().detail("request-body-bytes"));
            Await.until("the first bytes", () -> TransportFixture.onLoop(exchange, taken) > 0);
            SITE.server.get(Protocol.HTTP1, "/");
            assertThat(TransportFixture.onLoop(exchange, taken)).isLessThan(1_000_000);
            assertThat(upload).isNotDone();
            exchange.loop().execute(() -> TransportFixture.count(exchange));
            assertThat(client.readReply().body()).isEqualTo("" + size);
        }
    }

    @Test
    void answersAClientThatHasClosedItsOwnHalf() {
        try (var client = SITE.send(get("/zeros?20000000"))) {
            client.shutdownOutput();
            assertThat(client.readReply().bytes()).hasSize(20_000_000);
            assertThat(client.isClosedByPeer()).isTrue();
        }
    }

    @Test
    void relaysAnUpgradedStreamFromItsFirstByte() {
        try (var client = SITE.send(UPGRADE + "early")) {
            assertThat(client.readHead()).startsWith("HTTP/1.1 101 ").contains("upgrade: echo", "connection: upgrade");
            assertThat(client.readBytes(5)).asString().isEqualTo("early");
            byte[] bytes = RandomBytes.of(3_000_000);
            Thread.startVirtualThread(() -> client.send(bytes));
            assertThat(client.readBytes(bytes.length)).isEqualTo(bytes);
        }
    }

    @Test
    void goesOnWhenNoUpgradeHappens() {
        try (var client = SITE.send(UPGRADE.replace("/upgrade", "/") + get("/upgrade"))) {
            assertThat(client.readReply().status()).isEqualTo(200);
            assertThat(client.readReply().status()).isEqualTo(426);
        }
    }

    @Test
    void numbersTheRequestsOfAConnection() {
        try (var client = SITE.send(get("/detail?http1.request-index").repeat(2))) {
            assertThat(client.readReply().body()).isEqualTo("1");
            assertThat(client.readReply().body()).isEqualTo("2");
        }
    }

    @Test
    void upgradesToHttp2() {
        String url = SITE.server.url(Protocol.HTTP1, "/x");
        assertThat(Programs.run("nghttp", "--upgrade", "-m2", url).orFail())
                .containsPattern("(?s)/x HTTP/2.*/x HTTP/2")
                .doesNotContainIgnoringCase("http2-settings");
    }

    @Test
    void staysWithHttp1WhenToldTo() {
        try (var plain = new TransportFixture("http1-upgrade-to-http2: OFF")) {
            assertThat(plain.server.get(Protocol.HTTP1, "/", "--http2").body()).contains("HTTP/1.1");
            assertThat(plain.server.get(Protocol.H2C, "/").exitCode()).isNotZero();
        }
    }
}
