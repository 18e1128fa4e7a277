package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2FrameTypes.PRIORITY;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.core.Exchange;
import d2o.protocol.TransportFixture;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The client's own priorities. Each test uses up the connection's window first, so that the responses must compete. */
class PriorityTest {
    private static final String LARGE = "/zeros?100000";
    private static final int EXCLUSIVE = 1 << 31;

    @AutoClose
    private static final TransportFixture SITE = new TransportFixture("");

    @AutoClose
    private final FrameClient client = clientWithNoWindowLeft();

    @AfterEach
    void everyExchangeEndsQuietly() {
        SITE.awaitAllEnded();
        assertThat(SITE.server.errorLog()).doesNotContain("Exception");
    }

    @Test
    void equalsTakeTurns() {
        client.get(3, LARGE);
        client.get(5, LARGE);
        openTheWindow();
        assertThat(client.orderOfData(3, 5)).containsSequence(3, 5, 3, 5);
    }

    @Test
    void reordersResponsesThatAreAlreadyWaiting() {
        client.get(3, LARGE);
        client.get(5, LARGE);
        client.sync();
        depend(3, 5);
        openTheWindow();
        assertThat(client.orderOfData(3, 5)).containsExactly(5, 3);
    }

    @Test
    void anExclusiveStreamOvertakesOneThatHadNothingToSend() {
        client.get(3, "/hold");
        Exchange held = SITE.awaitHeld();
        client.get(5, LARGE);
        depend(5, EXCLUSIVE);
        client.sync();
        TransportFixture.answer(held, "x".repeat(100_000));
        client.status(3);
        openTheWindow();
        assertThat(client.orderOfData(3, 5)).containsExactly(5, 3);
    }

    @Test
    void followsADependencyThroughAStreamThatNeverOpens() {
        depend(101, 5);
        client.get(3, LARGE);
        client.get(5, LARGE);
        depend(3, 101);
        openTheWindow();
        assertThat(client.orderOfData(3, 5)).containsExactly(5, 3);
    }

    @Test
    void aStreamOutlivesTheOneThatItDependsOn() {
        client.get(3, "/hold");
        SITE.awaitHeld();
        client.get(5, LARGE);
        depend(5, 3);
        client.cancel(3);
        openTheWindow();
        assertThat(client.body(5)).hasSize(100_000);
    }

    private static FrameClient clientWithNoWindowLeft() {
        var client = SITE.connectHttp2(SETTINGS_INITIAL_WINDOW_SIZE, 1 << 20);
        client.get(1, "/zeros?65535");
        client.body(1);
        client.seen.clear();
        return client;
    }

    private void depend(int stream, int parent) {
        client.send(
                PRIORITY,
                0,
                stream,
                ByteBuffer.allocate(5).putInt(parent).put((byte) 15).array());
    }

    private void openTheWindow() {
        client.sync();
        client.openWindow(0, 1 << 20);
    }
}
