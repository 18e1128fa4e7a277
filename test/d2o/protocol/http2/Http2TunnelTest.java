package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2FrameTypes.DATA;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.MockBackend;
import d2o.testing.RawConnection;
import d2o.testing.TestServer;
import org.junit.jupiter.api.Test;

class Http2TunnelTest {
    @Test
    void connectCarriesMoreThanABodyMayAndPassesOnTheEndOfEachSide() {
        try (var backend = MockBackend.start(connection -> {
                    connection.send("hello ");
                    connection.send(connection.readToEnd().length() + " bytes");
                });
                var proxy = TestServer.withPaths(
                        "limit-request-body: 100\nreproxy: ON",
                        "/: {proxy.connect: ['+127.0.0.1:%d']}".formatted(backend.port()));
                var client = FrameClient.over(RawConnection.to(proxy.port()))) {
            client.headers(1, 0, client.block(":method", "CONNECT", ":authority", "127.0.0.1:" + backend.port()));
            assertThat(client.status(1)).isEqualTo("200");
            client.await(DATA, 1);
            client.data(1, "x".repeat(5000), true);
            assertThat(client.body(1)).isEqualTo("hello 5000 bytes");

            client.headers(3, 0, client.block(":method", "CONNECT", ":authority", "127.0.0.1:" + proxy.port()));
            assertThat(client.status(3)).isEqualTo("403");
        }
    }
}
