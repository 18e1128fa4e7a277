package d2o.protocol.http2;

import static d2o.protocol.http2.FrameClient.END_HEADERS;
import static d2o.protocol.http2.FrameClient.END_STREAM;
import static d2o.protocol.http2.FrameClient.MAX_FRAME;
import static d2o.protocol.http2.FrameClient.frame;
import static d2o.protocol.http2.FrameClient.int32;
import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;
import static io.netty.handler.codec.http2.Http2Error.PROTOCOL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.REFUSED_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.CONTINUATION;
import static io.netty.handler.codec.http2.Http2FrameTypes.DATA;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.HEADERS;
import static io.netty.handler.codec.http2.Http2FrameTypes.RST_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.WINDOW_UPDATE;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.core.Exchange;
import d2o.protocol.TransportFixture;
import d2o.testing.Await;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import io.netty.handler.codec.http2.Http2CodecUtil;
import java.io.ByteArrayOutputStream;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class Http2Test {
    @AutoClose
    private static final TransportFixture SITE = new TransportFixture("http2-idle-timeout: 0");

    @AfterEach
    void everyExchangeEndsQuietly() {
        SITE.awaitAllEnded();
        assertThat(SITE.server.errorLog()).doesNotContain("Exception");
    }

    @Test
    void aWaitingStreamHoldsUpNoOtherAndEndsWhenCancelled() {
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/hold");
            client.get(3, "/detail?http2.stream-id");
            assertThat(client.body(3)).isEqualTo("3");
            Exchange held = SITE.awaitHeld();
            client.cancel(1);
            SITE.awaitAllEnded();
            TransportFixture.answer(held, "too late");
            client.get(5, "/pieces");
            assertThat(client.body(5)).isEqualTo("ab");
        }
    }

    @Test
    void headEndsWithItsHeaders() {
        int closed = SITE.bodiesClosed.get();
        try (var client = SITE.connectHttp2()) {
            client.headers(1, END_STREAM, client.request("HEAD", "/pieces"));
            client.get(3, "/pieces");
            assertThat(client.await(HEADERS, 1).endsStream()).isTrue();
            assertThat(client.body(3)).isEqualTo("ab");
            assertThat(SITE.bodiesClosed).hasValue(closed + 2);
        }
    }

    @Test
    void joinsCookiesAndPassesTrailers() {
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/", "cookie", "a=1", "cookie", "b=2");
            assertThat(client.body(1)).contains("cookie: a=1; b=2\n");
            client.post(3, "/count");
            client.data(3, "abc", false);
            client.headers(3, END_STREAM, client.block("x-sum", "6"));
            assertThat(client.body(3)).isEqualTo("3 x-sum: 6\n");
        }
    }

    @Test
    void reportsThePriority() {
        String url = SITE.server.url(Protocol.H2C, "/detail?http2.priority.received.weight");
        assertThat(Programs.run("nghttp", "--weight=77", url).orFail()).isEqualTo("77");
    }

    @Test
    void refusesWhatWouldSplitARequestInHttp1() {
        int handled = SITE.handled.get();
        try (var client = SITE.connectHttp2()) {
            client.headers(1, END_STREAM, client.request("GET /evil", "/"));
            client.get(3, "/", "host", "other");
            client.get(5, "http://other/");
            client.get(7, "/", "x", "a ");
            for (int stream = 1; stream <= 7; stream += 2) {
                assertThat(client.status(stream)).as("stream %d", stream).isEqualTo("400");
            }

            client.get(9, "/", "x", "a\r\nevil: 1");
            client.get(11, "/ HTTP/1.1\r\nevil: 1");
            client.get(13, "/", "transfer-encoding", "chunked");
            client.get(15, "/", "content-length", "5");
            client.get(17, "/", "a b", "c");
            client.post(19, "/", "content-length", "five");
            client.post(21, "/", "connection", "close");
            client.data(21, "the body must not cost the connection", false);
            client.headers(21, END_STREAM, client.block("nor", "its trailers"));
            for (int stream = 9; stream <= 21; stream += 2) {
                int id = stream;
                var answer = client.await(frame -> frame.stream() == id);
                assertThat(answer.type()).as("stream %d", id).isEqualTo(RST_STREAM);
                assertThat(answer.error()).isEqualTo(PROTOCOL_ERROR);
            }
            client.sync();
            assertThat(client.frames(GO_AWAY)).isEmpty();
        }
        assertThat(SITE.handled).hasValue(handled);
    }

    @Test
    void anUploadPastTheStreamLimitIsRefusedWithoutHarmToTheOthers() {
        try (var site = new TransportFixture("http2-max-streams: 1");
                var client = site.connectHttp2()) {
            client.post(1, "/count");
            client.post(3, "/count");
            client.data(3, "one too many", true);
            assertThat(client.await(RST_STREAM, 3).error()).isEqualTo(REFUSED_STREAM);
            client.data(1, "abc", true);
            assertThat(client.body(1)).isEqualTo("3");
        }
    }

    @Test
    void resetsABodyThatBeliesItsLength() {
        try (var client = SITE.connectHttp2()) {
            client.post(1, "/count", "content-length", "5");
            client.data(1, "abc", true);
            assertThat(client.await(frame -> frame.stream() == 1).error()).isEqualTo(PROTOCOL_ERROR);
        }
        assertThat(SITE.count("http2-errors.protocol")).isPositive();
    }

    @Test
    void producesNoMoreThanTheWindowTakes() {
        SITE.endlessBytes.set(0);
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/endless");
            client.await(DATA, 1);
            client.sync();
            client.sync();
            assertThat(SITE.endlessBytes.get()).isLessThan(200_000);
            client.openWindow(0, 1_000_000);
            client.openWindow(1, 1_000_000);
            client.await(_ -> SITE.endlessBytes.get() > 1_000_000);
            client.cancel(1);
            client.get(3, "/status?204");
            assertThat(client.status(3)).isEqualTo("204");
        }
    }

    @Test
    void smallResponsesCountAgainstTheConnectionsWindow() {
        try (var client = SITE.connectHttp2()) {
            for (int stream = 1; stream < 40; stream += 2) client.get(stream, "/zeros?4000");
            client.status(39);
            client.sync();
            client.sync();
            assertThat(client.frames(DATA)
                            .mapToInt(frame -> frame.payload().capacity())
                            .sum())
                    .isEqualTo(65_535);
            client.openWindow(0, 20_000);
            for (int stream = 1; stream < 40; stream += 2)
                assertThat(client.body(stream)).hasSize(4000);
        }
    }

    @Test
    void dropsAClientThatAsksAndCancelsButNeverReads() {
        try (var site = new TransportFixture("");
                var client = site.connectHttp2(Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE, Integer.MAX_VALUE)) {
            client.openWindow(0, 1 << 30);
            client.get(1, "/zeros?30000000");
            Await.until("the first request", () -> site.handled.get() == 1);
            var burst = new ByteArrayOutputStream();
            for (int stream = 3; stream < 2000; stream += 2) {
                burst.writeBytes(
                        frame(HEADERS, END_STREAM | END_HEADERS, stream, client.request("GET", "/status?204")));
                burst.writeBytes(frame(RST_STREAM, 0, stream, int32(0)));
            }
            client.wire.send(burst.toByteArray());
            Await.until("the verdict", () -> site.count("http2-errors.enhance-your-calm") == 1);
            assertThat(site.handled.get()).isLessThan(500);
        }
    }

    @Test
    void anUnreadUploadIsHeldBackWithoutStarvingAnother() {
        try (var client = SITE.connectHttp2()) {
            client.post(1, "/hold");
            for (int i = 0; i < 5; i++) client.data(1, "x".repeat(13_107), false);
            client.await(WINDOW_UPDATE, 0);
            client.post(3, "/count");
            client.data(3, "abc", true);
            assertThat(client.body(3)).isEqualTo("3");
            assertThat(client.frames(WINDOW_UPDATE)).noneMatch(frame -> frame.stream() == 1);

            Exchange held = SITE.awaitHeld();
            held.loop().execute(() -> TransportFixture.count(held));
            client.await(frame -> frame.type() == WINDOW_UPDATE && frame.stream() == 1 && frame.number() > 900_000);
            client.data(1, "x", true);
            assertThat(client.body(1)).isEqualTo("65536");
        }
    }

    @Test
    void stopsAnUploadThatWasAnsweredAndOverlooksWhatWasOnItsWay() {
        try (var client = SITE.connectHttp2()) {
            for (int stream = 1; stream < 100; stream += 2) client.post(stream, "/status?403");
            for (int stream = 1; stream < 100; stream += 2) {
                assertThat(client.await(RST_STREAM, stream).error()).isEqualTo(NO_ERROR);
                client.data(stream, "late", true);
            }
            client.sync();
            assertThat(client.frames(RST_STREAM)).hasSize(50);
        }
    }

    @Test
    void queuesRequestsPastTheLimit() {
        try (var narrow =
                        new TransportFixture("http2-max-concurrent-requests-per-connection: 1\nhttp2-max-streams: 3");
                var client = narrow.connectHttp2()) {
            for (int stream = 1; stream <= 7; stream += 2) client.get(stream, "/hold");
            assertThat(client.await(RST_STREAM, 7).error()).isEqualTo(REFUSED_STREAM);
            client.cancel(3);
            client.sync();
            assertThat(narrow.handled).hasValue(1);
            TransportFixture.answer(narrow.awaitHeld(), "one");
            TransportFixture.answer(narrow.awaitHeld(), "five");
            assertThat(client.body(5)).isEqualTo("five");
            assertThat(narrow.handled).hasValue(2);
        }
    }

    @ParameterizedTest
    @ValueSource(bytes = {RST_STREAM, WINDOW_UPDATE})
    void sendsAwayAClientThatAbandonsStreamsInBulk(byte killer) {
        try (var site = new TransportFixture("");
                var client = site.connectHttp2()) {
            var burst = new ByteArrayOutputStream();
            for (int stream = 1; stream < 2000; stream += 2) {
                burst.writeBytes(frame(HEADERS, END_STREAM | END_HEADERS, stream, client.request("GET", "/hold")));
                burst.writeBytes(frame(killer, 0, stream, int32(0)));
            }
            client.wire.send(burst.toByteArray());
            assertThat(client.await(GO_AWAY, 0).error()).isEqualTo(ENHANCE_YOUR_CALM);
            client.wire.awaitClose();
            site.awaitAllEnded();
            assertThat(site.handled.get()).isLessThan(500);
            assertThat(site.server.get(Protocol.H2C, "/").status()).isEqualTo(200);
        }
    }

    @Test
    void closesOnAFloodOfContinuations() {
        try (var client = SITE.connectHttp2()) {
            var burst = new ByteArrayOutputStream();
            burst.writeBytes(frame(HEADERS, END_STREAM, 1, client.request("GET", "/")));
            for (int i = 0; i < 1000; i++) burst.writeBytes(frame(CONTINUATION, 0, 1, new byte[0]));
            client.wire.send(burst.toByteArray());
            assertThat(client.await(GO_AWAY, 0).error()).isEqualTo(ENHANCE_YOUR_CALM);
            assertThat(client.wire.isClosedByPeer()).isTrue();
        }
    }

    @Test
    void takesALargeHeaderBlockUpToTheLimit() {
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/status?200", "x", "x".repeat(24 * MAX_FRAME));
            assertThat(client.status(1)).isEqualTo("200");
            client.get(3, "/status?200", "x", "x".repeat(26 * MAX_FRAME));
            assertThat(client.status(3)).isEqualTo("431");
        }
    }

    @Test
    void boundsTheLargeHeadsThatAreOpenAtOnce() {
        String[] crumbs = Collections.nCopies(100, List.of("cookie", "x".repeat(3900))).stream()
                .flatMap(List::stream)
                .toArray(String[]::new);
        try (var client = SITE.connectHttp2()) {
            for (int stream = 1; stream <= 23; stream += 2) client.get(stream, "/hold", crumbs);
            client.get(25, "/status?200");
            assertThat(client.status(25)).isEqualTo("200");
            assertThat(client.status(23)).isEqualTo("431");
            for (int i = 0; i < 11; i++) TransportFixture.answer(SITE.awaitHeld(), "done");
            SITE.awaitAllEnded();
            client.get(27, "/status?200", crumbs);
            assertThat(client.status(27)).isEqualTo("200");
        }
    }

    @Test
    void streamsThatAreNotReadHoldOneChunkEachAndHoldUpNoOther() {
        SITE.endlessBytes.set(0);
        try (var client = SITE.connectHttp2(Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE, 0)) {
            for (int stream = 1; stream < 180; stream += 2) client.get(stream, "/endless");
            client.status(179);
            client.sync();
            assertThat(SITE.endlessBytes.get()).isLessThan(110L * TransportFixture.BLOCK);
            client.openWindow(0, 3_000_000);
            client.openWindow(179, 3_000_000);
            client.await(_ -> SITE.endlessBytes.get() > 4_000_000);
        }
    }

    @Test
    void aHostFieldMustNameTheAuthority() {
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/", "host", "SITE:80");
            client.get(3, "/", "host", "site:81");
            assertThat(client.status(1)).isEqualTo("200");
            assertThat(client.status(3)).isEqualTo("400");
        }
    }
}
