package d2o.protocol;

import static d2o.protocol.TransportFixture.get;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2Error.CANCEL;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.RST_STREAM;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.core.Exchange;
import d2o.testing.Await;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A client is given only so long; a handler is given as long as it needs. */
class TimeoutTest {
    @Test
    void closesIdleConnectionsButWaitsForASlowHandler() {
        try (var site = new TransportFixture("http1-request-timeout: 2\nhttp2-idle-timeout: 2");
                var http1 = site.send(get("/hold"));
                var http2 = site.connectHttp2()) {
            http2.get(1, "/hold");
            List<Exchange> held = List.of(site.awaitHeld(), site.awaitHeld());
            try (var silent = site.connect();
                    var unfinished = site.send("GET / HTTP/1.1\r\n");
                    var idle = site.connectHttp2()) {
                assertThat(silent.isClosedByPeer()).isTrue();
                assertThat(unfinished.isClosedByPeer()).isTrue();
                assertThat(idle.await(GO_AWAY, 0).error()).isEqualTo(NO_ERROR);
                assertThat(idle.wire.isClosedByPeer()).isTrue();
            }
            assertThat(site.count("http1-errors.request-timeout")).isEqualTo(2);
            assertThat(site.count("http2.idle-timeout")).isEqualTo(1);
            held.forEach(exchange -> TransportFixture.answer(exchange, "slow"));
            assertThat(http1.readReply().body()).isEqualTo("slow");
            assertThat(http2.body(1)).isEqualTo("slow");
            assertThat(http1.isClosedByPeer()).isTrue();
            assertThat(http2.await(GO_AWAY, 0).number()).isEqualTo(1);
        }
    }

    @Test
    void answers408ToABodyThatStops() {
        try (var site = new TransportFixture("http1-request-io-timeout: 0.1\nhttp2-idle-timeout: 2");
                var http1 = site.send("POST /count HTTP/1.1\r\nHost: site\r\nContent-Length: 9\r\n\r\nabc");
                var http2 = site.connectHttp2()) {
            http2.post(1, "/count");
            assertThat(http1.readReply().status()).isEqualTo(408);
            assertThat(http1.isClosedByPeer()).isTrue();
            assertThat(http2.status(1)).isEqualTo("408");
            assertThat(site.count("http1-errors.request-io-timeout")).isEqualTo(1);
        }
    }

    @Test
    void dropsClientsThatStopReading() {
        try (var site = new TransportFixture("send-timeout: 0.3");
                var _ = site.send(get("/endless"));
                var _ = site.send(get("/zeros?30000000"));
                var fullSocket = site.connectHttp2(SETTINGS_INITIAL_WINDOW_SIZE, Integer.MAX_VALUE);
                var shutConnection = site.connectHttp2(SETTINGS_INITIAL_WINDOW_SIZE, Integer.MAX_VALUE);
                var shutStream = site.connectHttp2(SETTINGS_INITIAL_WINDOW_SIZE, 0)) {
            fullSocket.openWindow(0, 1 << 30);
            for (var client : List.of(fullSocket, shutConnection, shutStream)) client.get(1, "/endless");
            assertThat(shutStream.await(RST_STREAM, 1).error()).isEqualTo(CANCEL);
            Await.until("all five to be dropped", () -> site.count("connections.send-timeout") == 5);
            site.awaitAllEnded();
            assertThat(site.bodiesClosed).hasValue(4);
            assertThat(site.endlessBytes.get()).isLessThan(50_000_000);
        }
    }

    @Test
    void aClientMayJustListenWhileBothSidesStreamButMustSendWhatItDeclared() {
        try (var site = new TransportFixture("http2-idle-timeout: 2");
                var client = site.connectHttp2()) {
            client.post(1, "/echo");
            client.post(3, "/echo", "content-length", "9");
            assertThat(client.await(RST_STREAM, 3).error()).isEqualTo(CANCEL);
            client.data(1, "still here", true);
            assertThat(client.body(1)).isEqualTo("still here");
        }
    }
}
