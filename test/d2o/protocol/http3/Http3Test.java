package d2o.protocol.http3;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.core.Exchange;
import d2o.protocol.TransportFixture;
import d2o.protocol.http3.StreamClient.Call;
import d2o.testing.Await;
import d2o.testing.Ngtcp2;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import io.netty.channel.ChannelFuture;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What only HTTP/3 has to get right. */
class Http3Test {
    private static final int MAX_STREAMS = 4;
    private static final int WINDOW = 100_000;

    @AutoClose
    private static final TransportFixture SITE =
            new TransportFixture("http3-max-streams: %d\nhttp3-input-window-size: %d".formatted(MAX_STREAMS, WINDOW));

    @AutoClose
    private static final TransportFixture IMPATIENT = new TransportFixture("http3-idle-timeout: 2\nsend-timeout: 1");

    @AutoClose
    private final StreamClient client = new StreamClient(SITE.server);

    @AfterEach
    void everyExchangeEndsQuietly() {
        SITE.awaitAllEnded();
        assertThat(SITE.server.errorLog()).isEmpty();
    }

    @Test
    void namesTheProtocolAndTheStream() {
        assertThat(client.get("/").outcome()).startsWith("200 GET https://site / HTTP/3");
        assertThat(client.get("/detail?http3.stream-id").outcome()).isEqualTo("200 4");
    }

    @Test
    void headCarriesNoBodyAndLeavesTheConnectionUsable() {
        assertThat(client.open("HEAD", "/pieces").end().outcome()).isEqualTo("200 ");
        assertThat(client.get("/pieces").outcome()).isEqualTo("200 ab");
    }

    @Test
    void aGetWhoseEndComesLateHasNoBody() {
        Call call = client.open("GET", "/hold");
        assertThat(client.get("/status?200").outcome()).isEqualTo("200 content");
        call.end();
        Exchange exchange = SITE.awaitHeld();
        assertThat(exchange.request().hasBody()).isFalse();
        TransportFixture.answer(exchange, "done");
    }

    @Test
    void echoesEachPieceBeforeTheNextIsSent() {
        Call call = client.open("POST", "/echo");
        call.send("one").awaitBody("one");
        call.send("two").awaitBody("two");
        assertThat(call.end().outcome()).isEqualTo("200 onetwo");
    }

    @Test
    void passesOnTheTrailersOfARequest() {
        assertThat(client.open("POST", "/count")
                        .send("abc")
                        .trailer("x-sum", "7")
                        .end()
                        .outcome())
                .startsWith("200 3 x-sum: 7");
    }

    @Test
    void anUnreadUploadWaitsAndHoldsUpNobodyElse() {
        Call call = client.open("POST", "/hold");
        Exchange exchange = SITE.awaitHeld();
        ChannelFuture upload = call.send(new byte[10 * WINDOW]);
        call.end();
        for (int i = 0; i < 20; i++)
            assertThat(client.get("/status?200").outcome()).isEqualTo("200 content");
        assertThat(upload.isDone()).isFalse();
        exchange.loop().execute(() -> TransportFixture.count(exchange));
        assertThat(call.outcome()).isEqualTo("200 " + 10 * WINDOW);
    }

    @Test
    void anUnreadResponseIsNotProduced() {
        long before = SITE.endlessBytes.get();
        Call call = client.open("GET", "/endless").reading(false).end();
        for (int i = 0; i < 20; i++)
            assertThat(client.get("/status?200").outcome()).isEqualTo("200 content");
        assertThat(SITE.endlessBytes.get() - before).isBetween(1L, 500_000L);
        call.stopResponse();
    }

    @Test
    void noticesAStoppedResponseWhileTheHandlerWaits() {
        for (int i = 0; i < 2 * MAX_STREAMS; i++) {
            Call call = client.get("/hold");
            Exchange exchange = SITE.awaitHeld();
            call.stopResponse();
            SITE.awaitAllEnded();
            assertThat(TransportFixture.onLoop(exchange, exchange.outcome()::endCause))
                    .hasMessage("the client left");
        }
    }

    @Test
    void neverPassesOffAResetUploadAsWhole() {
        Call call = client.open("POST", "/echo");
        call.send("part").awaitBody("part");
        call.resetRequest();
        assertThat(call.outcome()).isEqualTo("H3_REQUEST_CANCELLED");
    }

    @Test
    void stopsRejectedUploadsAndSendsTheClientAwayBeforeItRunsOutOfStreams() {
        for (int i = 0; i < MAX_STREAMS / 2; i++) {
            assertThat(client.open("POST", "/status?403").send("endless").outcome())
                    .isEqualTo("403 content");
        }
        client.awaitClosed();
        assertThat(client.goAways).containsExactly(8L);
    }

    @Test
    void sendsAwayAClientThatAbandonsRequestAfterRequest() {
        for (int i = 0; i < 256; i++) {
            assertThat(client.open().sendRaw(0x01).end().outcome()).isEqualTo("H3_REQUEST_INCOMPLETE");
        }
        client.awaitClosed();
        assertThat(client.goAways).containsExactly(4L * 256);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            connection        | close      | H3_MESSAGE_ERROR
            transfer-encoding | chunked    | H3_MESSAGE_ERROR
            Upper             | case       | H3_MESSAGE_ERROR
            x-split           | a~b: c     | H3_MESSAGE_ERROR
            host              | other      | H3_MESSAGE_ERROR
            content-length    | -1         | H3_MESSAGE_ERROR
            content-length    | 5          | H3_MESSAGE_ERROR
            :path             | no-slash   | 400
            :path             | /a b       | 400
            :path             | /a#b       | 400
            x-padded          | 'a '       | 400
            :method           | G T        | 400
            :method           | CONNECT    | H3_MESSAGE_ERROR
            :authority        | user@site  | H3_MESSAGE_ERROR
            """)
    void refusesAMalformedRequestAndServesTheNext(String name, String value, String outcome) {
        assertThat(client.get("/count", name, value.replace("~", "\r\n")).outcome())
                .startsWith(outcome);
        assertThat(client.get("/status?200").outcome()).isEqualTo("200 content");
    }

    @Test
    void refusesABodyLongerThanDeclared() {
        assertThat(client.open("POST", "/count", "content-length", "2")
                        .send("abc")
                        .end()
                        .outcome())
                .isEqualTo("H3_MESSAGE_ERROR");
    }

    @Test
    void resetsAStreamThatEndsWithinItsHead() {
        assertThat(client.open().sendRaw(0x01, 0x10, 0x00).end().outcome()).isEqualTo("H3_REQUEST_INCOMPLETE");
    }

    @Test
    void closesAConnectionThatSendsDataFirst() {
        client.open().sendRaw(0x00, 0x01, 'a');
        client.awaitClosed();
        assertThat(SITE.count("http3-errors.frame-unexpected")).isOne();
    }

    @Test
    void limitsEveryWaitForTheClientButNoneForAHandler() {
        try (var slow = new StreamClient(IMPATIENT.server)) {
            Call waiting = slow.get("/hold");
            Exchange exchange = IMPATIENT.awaitHeld();
            Call head = slow.open().sendRaw(0x01, 0x10);
            Call body = slow.open("POST", "/count").send("some");
            Call unread = slow.open("GET", "/endless").reading(false).end();
            assertThat(head.outcome()).isEqualTo("H3_REQUEST_INCOMPLETE");
            assertThat(body.outcome()).startsWith("408");
            Await.until("the send timeout", () -> IMPATIENT.count("connections.send-timeout") == 1);
            assertThat(unread.reading(true).outcome()).isEqualTo("H3_REQUEST_CANCELLED");

            // By the time that a later connection has idled out, this one has been silent for longer.
            try (var idle = new StreamClient(IMPATIENT.server)) {
                idle.awaitClosed();
            }
            TransportFixture.answer(exchange, "still here");
            assertThat(waiting.outcome()).isEqualTo("200 still here");
        }
    }

    @Test
    void noticesAClientThatVanishes() {
        try (var gone = Ngtcp2.start(IMPATIENT.server.url(Protocol.H3, "/hold"), "--quiet")) {
            Exchange exchange = IMPATIENT.awaitHeld();
            gone.signal("KILL");
            IMPATIENT.awaitAllEnded();
            assertThat(TransportFixture.onLoop(exchange, exchange.outcome()::endCause))
                    .hasMessage("the client left");
        }
    }

    @Test
    void stopsWithTwoGoAwaysAndDeliversWhatIsOpen() {
        try (var site = new TransportFixture("");
                var last = new StreamClient(site.server)) {
            Call open = last.get("/hold");
            Exchange exchange = site.awaitHeld();
            var closing = CompletableFuture.runAsync(site::close, Thread::startVirtualThread);
            Await.until("two GOAWAY frames", () -> last.goAways.size() == 2);
            assertThat(last.goAways).containsExactly((1L << 62) - 4, 4L);
            // The head of "GET https://s/", which the client's codec no longer sends.
            assertThat(last.open()
                            .sendRaw(0x01, 0x08, 0, 0, 0xd1, 0xd7, 0xc1, 0x50, 0x01, 's')
                            .outcome())
                    .isEqualTo("H3_REQUEST_REJECTED");

            TransportFixture.answer(exchange, "x".repeat(500_000));
            assertThat(open.outcome()).hasSize("200 ".length() + 500_000);
            last.awaitClosed();
            closing.join();
        }
    }

    @Test
    void deliversEverythingOverALossyPath() {
        Reply reply = Ngtcp2.get(SITE.server.url(Protocol.H3, "/zeros?300000"), "--rx-loss=0.05", "--no-http-dump");
        assertThat(reply.bytes()).hasSize(300_000);
    }
}
