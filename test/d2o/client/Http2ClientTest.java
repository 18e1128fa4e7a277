package d2o.client;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.client.Caller.Outcome;
import d2o.core.Fetcher;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Response;
import d2o.protocol.http2.FrameClient;
import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.MockBackend;
import d2o.testing.Nginx;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class Http2ClientTest {
    private static final Certificates FILES = Certificates.localhost();
    private static final ClientOptions OPTIONS = Caller.options(
                    "proxy.ssl.cafile: " + FILES.ca(), "proxy.timeout.keepalive: 60000")
            .withHttp2(true);
    private static final int H2C_PORT = Programs.freePort();
    private static final int H2_PORT = Programs.freePort();
    private static final int TLS_PORT = Programs.freePort();
    private static final String H2C = "http://127.0.0.1:" + H2C_PORT;

    private static final int DATA = 0;
    private static final int HEADERS = 1;
    private static final int RST_STREAM = 3;
    private static final int SETTINGS = 4;
    private static final int PING = 6;
    private static final int GOAWAY = 7;
    private static final int WINDOW_UPDATE = 8;
    private static final int END_STREAM = 1;
    private static final int END_HEADERS = 4;
    private static final int STATUS_200 = 0x88;

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final Nginx NGINX =
            Nginx.start("""
            listen 127.0.0.1:%d http2;
            listen 127.0.0.1:%d ssl http2;
            listen 127.0.0.1:%d ssl;
            ssl_certificate %s;
            ssl_certificate_key %s;
            keepalive_requests 25;
            root %s;
            location = / { return 200 $server_protocol; }
            location = /connection { return 200 $connection; }
            """.formatted(H2C_PORT, H2_PORT, TLS_PORT, FILES.certificate(), FILES.key(), FOLDER.path()));

    @AutoClose
    private final Caller caller = new Caller();

    @Test
    void speaksWhatTheBackendCan() {
        assertThat(caller.get(H2C, OPTIONS).text()).isEqualTo("HTTP/2.0");
        assertThat(caller.get("https://localhost:" + H2_PORT, OPTIONS).text()).isEqualTo("HTTP/2.0");
        assertThat(callAtOnce(5, "GET", "https://localhost:" + TLS_PORT)).containsOnly("HTTP/1.1");
        assertThat(caller.get(NGINX.url("/"), OPTIONS).failure).hasMessageContaining("does not speak HTTP/2");
    }

    @Test
    void theRatioSaysHowManyRequestsOfferIt() {
        ClientOptions half = Caller.options("proxy.ssl.cafile: " + FILES.ca(), "proxy.http2.ratio: 50");
        List<String> spoken = new ArrayList<>();
        for (int i = 0; i < 4; i++)
            spoken.add(caller.get("https://localhost:" + H2_PORT, half).text());
        assertThat(spoken).containsExactly("HTTP/1.1", "HTTP/2.0", "HTTP/1.1", "HTTP/2.0");
    }

    @Test
    void callsShareAConnectionAndTheStatusPageSaysSo() {
        assertThat(callAtOnce(20, "GET", H2C + "/connection").stream().distinct())
                .hasSize(1);
        List<List<?>> rows = caller.onLoop(() -> {
            List<List<?>> found = new ArrayList<>();
            caller.client().report(caller.loop(), cells -> found.add(cells.get()));
            return found;
        });
        assertThat(rows).hasToString("[[" + H2C + ", HTTP/2, 1, 1, 0, 0]]");
    }

    @Test
    void noRequestFailsWhenTheBackendKeepsSendingGoaway() {
        assertThat(callAtOnce(600, "POST", H2C + "/")).hasSize(600).containsOnly("HTTP/2.0");
    }

    @Test
    void aReaderThatLagsHoldsUpNoOtherStream() {
        FOLDER.write("large", "x".repeat(4 << 20));
        var unread = new CompletableFuture<Response>();
        caller.start(H2C, Caller.request("GET", H2C + "/large", Body.EMPTY), OPTIONS, Caller.listenerFor(unread));
        Body lagging = Caller.await(unread).body();
        assertThat(caller.get(H2C + "/large", OPTIONS).body.length()).isEqualTo(4 << 20);
        assertThat(caller.onLoop(((Pipe) lagging)::queuedBytes)).isLessThanOrEqualTo(256 << 10);
        caller.loop().execute(() -> lagging.close(null));
        assertThat(caller.send("HEAD", H2C + "/large", Body.EMPTY, OPTIONS).length)
                .isEqualTo(4 << 20);
    }

    @Test
    void streamsBodiesAndTrailersBothWaysWithNghttpd() {
        int port = Programs.freePort();
        String command = "nghttpd --no-tls -v -a 127.0.0.1 -m 2 --echo-upload --trailer=grpc-status:0 " + port;
        try (var nghttpd = Programs.start(command.split(" "))) {
            Programs.awaitPort(port);
            String url = "http://127.0.0.1:" + port + "/";
            List<Outcome> outcomes = caller.startMany(5, url, () -> Caller.request("POST", url, upload(20)), OPTIONS);
            for (Outcome outcome : outcomes) {
                assertThat(outcome.await().body.length()).isEqualTo(20 << 15);
                assertThat(outcome.trailers).hasToString("grpc-status: 0\n");
            }
            nghttpd.awaitOutput("x-checksum: abc");
        }
    }

    @Test
    void aLargeUploadThatWasRefusedUnseenIsSentAgainWhole() {
        var connections = new AtomicInteger();
        var received = new AtomicInteger();
        try (var backend = MockBackend.start(connection -> {
            boolean refuses = connections.incrementAndGet() == 1;
            greet(connection);
            for (Frame frame = Frame.read(connection); ; frame = Frame.read(connection)) {
                if (frame.type == PING && refuses) send(connection, GOAWAY, 0, 0, new int[8]);
                else if (frame.type == PING) connection.send(new Frame(PING, 1, 0, frame.payload).bytes());
                if (frame.type != DATA || refuses) continue;
                received.addAndGet(frame.payload.length);
                if (frame.flags == END_STREAM)
                    send(connection, HEADERS, END_HEADERS | END_STREAM, frame.stream, STATUS_200);
            }
        })) {
            assertThat(caller.send("POST", backend.url("/"), new Chunks(32, 1 << 15), OPTIONS).status)
                    .isEqualTo(200);
            assertThat(received).hasValue(1 << 20);
        }
    }

    @Test
    void aRefusedStreamIsSentAgainButAResetOneIsNot() {
        try (var backend = MockBackend.start(connection -> {
            greet(connection);
            send(connection, RST_STREAM, 0, awaitRequest(connection), 0, 0, 0, 7);
            send(connection, HEADERS, END_HEADERS | END_STREAM, awaitRequest(connection), STATUS_200);
            send(connection, RST_STREAM, 0, awaitRequest(connection), 0, 0, 0, 2);
            connection.awaitClose();
        })) {
            Outcome retried = caller.send("POST", backend.url("/"), Body.of("a"), OPTIONS);
            assertThat(retried.status).isEqualTo(200);
            assertThat(retried.length).isZero();
            assertThat(caller.send("POST", backend.url("/"), Body.of("b"), OPTIONS).failure)
                    .hasMessageContaining("reset with INTERNAL_ERROR");
        }
    }

    @Test
    void brokenAndGarbledResponsesFail() {
        try (var backend = MockBackend.start(connection -> {
            greet(connection);
            int both = END_HEADERS | END_STREAM;
            send(connection, HEADERS, both, awaitRequest(connection), STATUS_200, 0, 1, 'x', 3, 'a', '\n', 'b');
            send(connection, HEADERS, both, awaitRequest(connection), 0, 1, 'x', 1, 'a');
            int contentLength = 28;
            send(connection, HEADERS, both, awaitRequest(connection), STATUS_200, 0x40 | contentLength, 1, '5');
            int stream = awaitRequest(connection);
            send(connection, HEADERS, END_HEADERS, stream, STATUS_200);
            send(connection, DATA, 0, stream, 'a');
        })) {
            for (int i = 0; i < 4; i++) {
                assertThat(caller.get(backend.url("/"), OPTIONS).text())
                        .as("answer %d", i)
                        .startsWith("502 ");
            }
            assertThat(backend.connections()).isEqualTo(1);
        }
    }

    @Test
    void cancellingResetsTheStream() {
        var asked = new AtomicInteger();
        var reset = new AtomicInteger();
        try (var backend = MockBackend.start(connection -> {
            greet(connection);
            asked.set(awaitRequest(connection));
            reset.set(awaitFrame(connection, RST_STREAM));
        })) {
            String url = backend.url("/");
            Fetcher.Call call = caller.start(url, Caller.request("GET", url, Body.EMPTY), OPTIONS, new Outcome());
            Await.until("the request", () -> asked.get() > 0);
            caller.loop().execute(call::cancel);
            Await.until("the reset", () -> reset.get() == asked.get());
        }
    }

    private List<String> callAtOnce(int count, String method, String url) {
        boolean bodied = method.equals("POST");
        return caller
                .startMany(count, url, () -> Caller.request(method, url, bodied ? Body.of("x") : Body.EMPTY), OPTIONS)
                .stream()
                .map(outcome -> outcome.await().text())
                .toList();
    }

    private static Body upload(int chunks) {
        Chunks body = new Chunks(chunks, 1 << 15);
        body.trailers = new Headers().add("X-Checksum", "abc");
        return body;
    }

    /** Opens both windows to 16 MiB, so that the mock need not mind flow control. */
    private static void greet(MockBackend.Connection connection) {
        connection.readBytes(24);
        send(connection, SETTINGS, 0, 0, 0, 4, 1, 0, 0, 0);
        send(connection, WINDOW_UPDATE, 0, 0, 1, 0, 0, 0);
    }

    private static int awaitRequest(MockBackend.Connection connection) {
        return awaitFrame(connection, HEADERS);
    }

    private static int awaitFrame(MockBackend.Connection connection, int type) {
        while (true) {
            Frame frame = Frame.read(connection);
            if (frame.type == type) return frame.stream;
        }
    }

    private static void send(MockBackend.Connection connection, int type, int flags, int stream, int... octets) {
        byte[] payload = new byte[octets.length];
        for (int i = 0; i < octets.length; i++) payload[i] = (byte) octets[i];
        connection.send(new Frame(type, flags, stream, payload).bytes());
    }

    private record Frame(int type, int flags, int stream, byte[] payload) {
        static Frame read(MockBackend.Connection connection) {
            ByteBuffer head = ByteBuffer.wrap(connection.readBytes(9));
            return new Frame(head.get(3), head.get(4), head.getInt(5), connection.readBytes(head.getInt(0) >>> 8));
        }

        byte[] bytes() {
            return FrameClient.frame((byte) type, flags, stream, payload);
        }
    }
}
