package d2o.protocol;

import static d2o.protocol.TransportFixture.get;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.PING;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.core.Exchange;
import d2o.protocol.http2.FrameClient;
import d2o.testing.Await;
import d2o.testing.Reply;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class DrainTest {
    @Test
    void closesIdleHttp1ConnectionsAndFinishesBusyOnes() {
        try (var site = new TransportFixture("http1-request-timeout: 0");
                var idle = site.send(get("/"));
                var busy = site.send(get("/hold"))) {
            idle.readReply();
            Exchange held = site.awaitHeld();
            Await.until("one idle connection", () -> site.count("connections.idle") == 1);
            assertThat(site.count("connections.active")).isEqualTo(1);

            var stopped = CompletableFuture.runAsync(site::close, Thread::startVirtualThread);
            assertThat(idle.isClosedByPeer()).isTrue();
            Await.until("both to drain", () -> site.count("connections.active") == 0);
            TransportFixture.answer(held, "done");
            Reply reply = busy.readReply();
            assertThat(reply.body()).isEqualTo("done");
            assertThat(reply.header("connection")).isEqualTo("close");
            assertThat(busy.isClosedByPeer()).isTrue();
            stopped.join();
        }
    }

    @Test
    void warnsAnHttp2ClientThenNamesItsLastStreamAndFinishesIt() {
        try (var site = new TransportFixture("http2-idle-timeout: 0")) {
            CompletableFuture<Void> stopped;
            try (var client = site.connectHttp2()) {
                client.get(1, "/hold");
                Exchange held = site.awaitHeld();
                stopped = CompletableFuture.runAsync(site::close, Thread::startVirtualThread);
                assertThat(client.await(GO_AWAY, 0).number()).isEqualTo(Integer.MAX_VALUE);
                client.send(
                        PING,
                        FrameClient.ACK,
                        0,
                        client.await(PING, 0).payload().array());
                assertThat(client.await(frame -> frame.type() == GO_AWAY && frame.number() == 1)
                                .error())
                        .isEqualTo(NO_ERROR);
                client.get(3, "/");
                TransportFixture.answer(held, "done");
                assertThat(client.body(1)).isEqualTo("done");
                assertThat(client.wire.isClosedByPeer()).isTrue();
                assertThat(site.handled).hasValue(1);
            }
            stopped.join();
        }
    }
}
