package d2o.handler.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RandomBytes;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class TunnelTest {
    private static final int LARGE = 2 << 20;
    private static final int CLOSED_PORT = Programs.freePort();

    /** Accepts any upgrade or CONNECT, and answers other requests with a 426. */
    @AutoClose
    private static final MockBackend HTTP = MockBackend.start(connection -> {
        String head = connection.readHead();
        if (head.startsWith("CONNECT")) talk(connection, "HTTP/1.1 200 OK\r\n\r\n");
        else if (!head.contains("connection: upgrade")) connection.send("HTTP/1.0 426 Upgrade Required\r\n\r\n");
        else talk(connection, "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nX-Accept: 1\r\n\r\n");
    });

    @AutoClose
    private static final MockBackend TCP = MockBackend.start(connection -> talk(connection, ""));

    @AutoClose
    private static final TestServer REVERSE = TestServer.withPaths("""
            /: {proxy.reverse.url: "%1$s", proxy.tunnel: ON}
            /ws: {proxy.reverse.url: "%1$s", proxy.websocket: ON}
            /brief: {proxy.reverse.url: "%1$s", proxy.websocket: ON, proxy.websocket.timeout: 50}
            /off: {proxy.reverse.url: "%1$s"}
            """.formatted(HTTP.url("/")));

    @AutoClose
    private static final TestServer FORWARD =
            TestServer.withPaths("proxy-status.identity: my proxy", """
            /:
              proxy.connect: ["-127.0.0.1:%d", "+127.0.0.0/8:1024-65535", "+0.0.0.0"]
              proxy.connect.emit-proxy-status: ON
            """.formatted(HTTP.port()));

    /** Speaks first, in the same packet as the head, then echoes and closes. */
    private static void talk(MockBackend.Connection connection, String head) {
        connection.send(head + "hello");
        connection.send(connection.readBytes(LARGE));
    }

    @Test
    void relaysAWebSocketBothWays() {
        try (var client = upgrade("/ws", "websocket")) {
            Reply reply = client.readHeadReply();
            assertThat(reply.status()).isEqualTo(101);
            assertThat(reply.headers("upgrade")).containsExactly("websocket");
            assertThat(reply.headers("connection")).containsExactly("upgrade");
            assertThat(reply.header("x-accept")).isEqualTo("1");
            assertCarriesBytes(client);
        }
    }

    @Test
    void aSilentWebSocketIsClosed() {
        try (var client = upgrade("/brief", "websocket")) {
            client.awaitClose();
            REVERSE.awaitLog("I/O timeout (after 50 ms)");
        }
    }

    @Test
    void relaysOnlyTheUpgradesThatAreAllowed() {
        assertThat(statusOf(upgrade("/off", "websocket"))).isEqualTo(426);
        assertThat(statusOf(upgrade("/off", "other"))).isEqualTo(426);
        assertThat(statusOf(upgrade("/ws", "other"))).isEqualTo(426);
        assertThat(statusOf(upgrade("/", "other"))).isEqualTo(101);
        assertThat(statusOf(upgrade("/", "other, h2c"))).isEqualTo(426);
    }

    @Test
    void relaysConnectToTheBackendOnlyAsATunnel() {
        try (var client = connect(REVERSE, "site.test:443")) {
            assertThat(client.readHeadReply().status()).isEqualTo(200);
            assertThat(HTTP.requests().getLast()).startsWith("CONNECT site.test:443 HTTP/1.1\r\n");
            assertCarriesBytes(client);
        }
        try (var plain = TestServer.withPaths("/: {proxy.reverse.url: '%s'}".formatted(HTTP.url("/")))) {
            assertThat(statusOf(connect(plain, "site.test:443"))).isEqualTo(405);
        }
    }

    @Test
    void connectOpensATunnelToAnAllowedAddress() {
        try (var client = connect(FORWARD, "localhost:" + TCP.port())) {
            Reply reply = client.readHeadReply();
            assertThat(reply.status()).isEqualTo(200);
            assertThat(reply.header("proxy-status")).isEqualTo("\"my proxy\"");
            assertCarriesBytes(client);
        }
    }

    @Test
    void theRulesSeeTheResolvedAddressHoweverItIsSpelt() {
        int before = HTTP.connections();
        for (String host : new String[] {"127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "0.0.0.0"}) {
            try (var client = connect(FORWARD, host + ":" + HTTP.port())) {
                Reply reply = client.readHeadReply();
                assertThat(reply.status()).as(host).isEqualTo(403);
                assertThat(reply.header("proxy-status")).endsWith("; error=destination_ip_prohibited");
            }
        }
        assertThat(HTTP.connections()).isEqualTo(before);
    }

    @Test
    void connectSaysWhyItFailed() {
        try (var client = connect(FORWARD, "127.0.0.1:" + CLOSED_PORT)) {
            assertThat(client.readHeadReply().header("proxy-status")).endsWith("; error=connection_refused");
        }
        assertThat(statusOf(connect(FORWARD, "[unix:/nonexistent/d2o.sock]:2000")))
                .isEqualTo(400);
        assertThat(FORWARD.get(Protocol.HTTP1, "/").status()).isEqualTo(404);
    }

    @Test
    void aClientThatClosesItsHalfLosesNothingEitherWay() {
        try (var counter = MockBackend.start(
                        connection -> connection.send(connection.readToEnd().length() + " bytes"));
                var client = connect(FORWARD, "127.0.0.1:" + counter.port())) {
            assertThat(client.readHeadReply().status()).isEqualTo(200);
            client.send(new byte[LARGE]);
            client.shutdownOutput();
            assertThat(client.readToEnd()).isEqualTo(LARGE + " bytes");
        }
    }

    private static void assertCarriesBytes(RawConnection client) {
        assertThat(client.readBytes(5)).asString().isEqualTo("hello");
        byte[] bytes = RandomBytes.of(LARGE);
        client.send(bytes);
        assertThat(client.readBytes(LARGE)).isEqualTo(bytes);
        assertThat(client.isClosedByPeer()).isTrue();
    }

    private static RawConnection upgrade(String path, String protocol) {
        var client = RawConnection.to(REVERSE.port());
        client.send("GET " + path + " HTTP/1.1\r\nhost: a\r\nconnection: Upgrade\r\nupgrade: " + protocol + "\r\n\r\n");
        return client;
    }

    private static RawConnection connect(TestServer server, String authority) {
        var client = RawConnection.to(server.port());
        client.send("CONNECT " + authority + " HTTP/1.1\r\nhost: " + authority + "\r\n\r\n");
        return client;
    }

    private static int statusOf(RawConnection client) {
        try (client) {
            return client.readHeadReply().status();
        }
    }
}
