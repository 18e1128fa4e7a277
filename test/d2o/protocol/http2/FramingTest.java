package d2o.protocol.http2;

import static d2o.protocol.http2.FrameClient.END_STREAM;
import static d2o.protocol.http2.FrameClient.MAX_FRAME;
import static d2o.protocol.http2.FrameClient.frame;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_HEADER_TABLE_SIZE;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;
import static io.netty.handler.codec.http2.Http2Error.FLOW_CONTROL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.PROTOCOL_ERROR;
import static io.netty.handler.codec.http2.Http2FrameTypes.DATA;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.HEADERS;
import static io.netty.handler.codec.http2.Http2FrameTypes.PING;
import static io.netty.handler.codec.http2.Http2FrameTypes.PUSH_PROMISE;
import static io.netty.handler.codec.http2.Http2FrameTypes.RST_STREAM;
import static io.netty.handler.codec.http2.Http2FrameTypes.SETTINGS;
import static io.netty.handler.codec.http2.Http2FrameTypes.WINDOW_UPDATE;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.core.Exchange;
import d2o.http.Response;
import d2o.protocol.TransportFixture;
import d2o.testing.Await;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import io.netty.handler.codec.http2.Http2Flags;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules of streams and windows that h2spec does not try. */
class FramingTest {
    private static final String PUSH = "</hold>; rel=preload";

    @AutoClose
    private static final TransportFixture SITE = new TransportFixture("http2-idle-timeout: 0");

    private final FrameClient client = SITE.connectHttp2();

    @AfterEach
    void everyExchangeEndsQuietly() {
        client.close();
        SITE.awaitAllEnded();
        assertThat(SITE.server.errorLog()).doesNotContain("Exception");
    }

    @Test
    void theFirstFrameMustBeSettings() {
        try (var wire = SITE.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")) {
            wire.send(frame(PING, 0, 0, new byte[8]));
            wire.readBytes(ByteBuffer.wrap(wire.readBytes(9)).getInt() >>> 8);
            ByteBuffer next = ByteBuffer.wrap(wire.readBytes(17));
            assertThat(next.get(3)).isEqualTo(GO_AWAY);
            assertThat(next.getInt(13)).isEqualTo(PROTOCOL_ERROR.code());
        }
    }

    @Test
    void closesOnAFloodOfEmptyData() {
        client.post(1, "/count");
        for (String text : new String[] {"", "", "a", "", ""}) client.data(1, text, false);
        client.sync();
        client.data(1, "", false);
        assertThat(client.await(GO_AWAY, 0).error()).isEqualTo(ENHANCE_YOUR_CALM);
    }

    @Test
    void resetsAnUploadThatOverrunsItsWindow() {
        client.post(1, "/hold");
        SITE.awaitHeld();
        for (int i = 0; i < 4; i++) client.data(1, "x".repeat(MAX_FRAME), false);
        assertThat(client.await(RST_STREAM, 1).error()).isEqualTo(FLOW_CONTROL_ERROR);
        client.get(3, "/pieces");
        assertThat(client.body(3)).isEqualTo("ab");
    }

    @Test
    void paddingUsesUpNoWindowForGood() {
        byte[] padded = ByteBuffer.allocate(257).put((byte) 255).put((byte) 'x').array();
        client.post(1, "/count", "content-length", "300");
        for (int i = 0; i < 300; i++) client.send(DATA, Http2Flags.PADDED, 1, padded);
        client.data(1, "", true);
        assertThat(client.body(1)).isEqualTo("300");
        assertThat(client.frames(WINDOW_UPDATE)).map(FrameClient.Frame::stream).contains(0, 1);
    }

    @Test
    void dataForAClosedStreamStillRefillsTheConnectionsWindow() {
        client.post(1, "/", "connection", "close");
        for (int i = 0; i < 3; i++) client.data(1, "x".repeat(MAX_FRAME), false);
        assertThat(client.await(WINDOW_UPDATE, 0).number()).isEqualTo(2 * MAX_FRAME);
    }

    @Test
    void aWindowThatSettingsMadeNegativeMustBePaidBackFirst() {
        set(SETTINGS_INITIAL_WINDOW_SIZE, 10);
        client.get(1, "/zeros?15");
        client.await(DATA, 1);
        set(SETTINGS_INITIAL_WINDOW_SIZE, 0);
        client.openWindow(1, 10);
        client.sync();
        client.sync();
        assertThat(client.frames(DATA)).hasSize(1);
        client.openWindow(1, 5);
        assertThat(client.body(1)).hasSize(15);
    }

    @Test
    void settingsMayNotOverflowAWindow() {
        client.get(1, "/hold");
        SITE.awaitHeld();
        client.openWindow(1, 1);
        set(SETTINGS_INITIAL_WINDOW_SIZE, Integer.MAX_VALUE);
        assertThat(client.await(GO_AWAY, 0).error()).isEqualTo(FLOW_CONTROL_ERROR);
    }

    @Test
    void trailersAndTheEndNeedNoWindow() {
        set(SETTINGS_INITIAL_WINDOW_SIZE, 2);
        client.get(1, "/trailers");
        client.get(3, "/pieces");
        assertThat(client.body(1) + client.body(3)).isEqualTo("abab");
        assertThat(client.await(frame -> frame.stream() == 1 && frame.endsStream())
                        .field("x-sum"))
                .isEqualTo("42");
    }

    @Test
    void followsAClientThatKeepsNoHeaderTable() {
        set(SETTINGS_HEADER_TABLE_SIZE, 0);
        client.get(1, "/status?200");
        client.get(3, "/status?200");
        assertThat(client.await(HEADERS, 1).payload().get(0)).isEqualTo((byte) 0x20);
        assertThat(client.status(3)).isEqualTo("200");
    }

    @Test
    void continuesAHeadThatIsLargerThanAFrame() {
        String value = "0123456789".repeat(4000);
        var output =
                CompletableFuture.supplyAsync(() -> Programs.run("nghttp", "-v", SITE.server.url(Protocol.H2C, "/hold"))
                        .orFail());
        Exchange held = SITE.awaitHeld();
        held.loop().execute(() -> held.respond(Response.text(200, "the body").header("x-long", value)));
        assertThat(output.join()).contains("x-long: " + value + "\n", "the body");
    }

    @Test
    void aClientsGoAwayEndsThePushesThatItWillNotTake() {
        client.get(1, "/", "x-link", PUSH);
        Exchange pushed = SITE.awaitHeld();
        client.send(GO_AWAY, 0, 0, new byte[8]);
        Await.until("the push to end", () -> TransportFixture.onLoop(pushed, pushed::isEnded));
        client.get(3, "/", "x-link", "</other>; rel=preload");
        client.body(3);
        assertThat(client.frames(PUSH_PROMISE)).hasSize(1);
    }

    @Test
    void aPromisedStreamTakesNoData() {
        client.get(1, "/", "x-link", PUSH);
        SITE.awaitHeld();
        client.data(2, "x", false);
        assertThat(client.await(GO_AWAY, 0).error()).isEqualTo(PROTOCOL_ERROR);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "content-length,1,content-length,2",
                "content-length,-1",
                "content-length,+1",
                "content-length,99999999999999999999",
                "keep-alive,1",
                "proxy-connection,close",
                "upgrade,websocket",
                ":protocol,websocket",
                ":authority,twice",
                ",nameless",
                "x,a\0b",
                "x, leading"
            })
    void resetsAMalformedHead(String fields) {
        client.post(1, "/count", fields.split(","));
        FrameClient.Frame answer = client.await(frame -> frame.stream() == 1);
        assertThat(answer.type()).isEqualTo(RST_STREAM);
        assertThat(answer.error()).isEqualTo(PROTOCOL_ERROR);
    }

    @Test
    void aBadFieldIsRefusedAgainWhenItComesFromTheHeaderTable() {
        for (int stream = 1; stream < 6; stream += 2) {
            client.get(stream, "/", "x", "a\nb");
            assertThat(client.await(RST_STREAM, stream).error()).isEqualTo(PROTOCOL_ERROR);
        }
    }

    @Test
    void trailersDoNotExcuseAShortBody() {
        client.post(1, "/count", "content-length", "5");
        client.data(1, "abc", false);
        client.headers(1, END_STREAM, client.block("x-sum", "6"));
        assertThat(client.await(RST_STREAM, 1).error()).isEqualTo(PROTOCOL_ERROR);
    }

    @Test
    void sendsAwayAClientThatKeepsSendingHeadsThatHpackBlowsUp() {
        client.get(1, "/", "cookie", "x".repeat(3000));
        byte[] block = new byte[140];
        Arrays.fill(block, (byte) (0x80 | 62));
        var burst = new ByteArrayOutputStream();
        for (int stream = 3; stream < 1000; stream += 2) {
            burst.writeBytes(frame(HEADERS, END_STREAM | Http2Flags.END_HEADERS, stream, block));
        }
        client.wire.send(burst.toByteArray());
        assertThat(client.status(3)).isEqualTo("431");
        assertThat(client.await(GO_AWAY, 0).error()).isEqualTo(ENHANCE_YOUR_CALM);
    }

    private void set(char id, int value) {
        client.send(
                SETTINGS, 0, 0, ByteBuffer.allocate(6).putChar(id).putInt(value).array());
    }
}
