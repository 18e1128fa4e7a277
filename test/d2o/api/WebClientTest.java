package d2o.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.TestServer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class WebClientTest {
    @AutoClose
    private static final TestServer SERVER = TestServer.withPaths("""
            /:
              mruby.handler: |
                lambda do |env|
                  seen = env.values_at("REQUEST_METHOD", "SERVER_PROTOCOL", "HTTP_HOST", "HTTP_X_A").join(" ")
                  [201, { "seen" => seen }, [env["rack.input"].read]]
                end
            """);

    @AutoClose
    private final WebClient client = WebClient.create();

    @ParameterizedTest
    @EnumSource(names = "H3", mode = EnumSource.Mode.EXCLUDE)
    void sendsARequestAndReadsItsResponse(Protocol protocol) throws Exception {
        boolean http2 = protocol == Protocol.H2 || protocol == Protocol.H2C;
        String content = "größer ".repeat(50_000);
        try (var custom = WebClient.builder()
                .trust(Certificates.localhost().ca())
                .http2(http2)
                .build()) {
            Response response = custom.send(Request.of("PUT", SERVER.url(protocol, "/"))
                    .withHeader("Host", "localhost")
                    .withHeader("X-A", "b")
                    .withBody(new ByteArrayInputStream(content.getBytes(UTF_8))));
            assertThat(response.status()).isEqualTo(201);
            assertThat(response.header("Seen")).hasValue("PUT " + (http2 ? "HTTP/2" : "HTTP/1.1") + " localhost b");
            assertThat(response.text()).isEqualTo(content);
        }
    }

    @Test
    void verifiesCertificatesUnlessToldNotTo() throws Exception {
        String url = SERVER.url(Protocol.HTTP1_TLS, "/");
        assertThatThrownBy(() -> client.get(url))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("certif");
        try (var careless = WebClient.builder().verifyCertificates(false).build();
                var response = careless.get(url)) {
            assertThat(response.status()).isEqualTo(201);
        }
    }

    @Test
    void aHandlerCanBeAProxy() {
        try (var proxy = WebServer.builder()
                .listen("127.0.0.1", 0)
                .handle("/", request -> client.send(request.withUrl(SERVER.url(Protocol.HTTP1, request.path()))))
                .start()) {
            assertThat(Curl.get(Protocol.H2C, "http://127.0.0.1:" + proxy.port(), "-d", "there and back")
                            .body())
                    .isEqualTo("there and back");
        }
    }

    @Test
    void aFailureNamesItsCause() throws Exception {
        int port = Programs.freePort();
        assertThatThrownBy(() -> client.get("http://127.0.0.1:" + port))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("refused", "" + port);
        try (var silent = MockBackend.start(MockBackend.Connection::awaitClose);
                var hasty = WebClient.builder().timeout(Duration.ofMillis(50)).build()) {
            assertThatThrownBy(() -> hasty.get(silent.url("/"))).hasMessageContaining("timeout");
        }
        try (var cut = MockBackend.start(connection -> {
            connection.readHead();
            connection.send("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\npart");
        })) {
            assertThatThrownBy(() -> client.get(cut.url("/")).text()).isInstanceOf(IOException.class);
        }
        assertThatThrownBy(() -> WebClient.builder().trust(Path.of("absent")).build())
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining("cannot read absent");
    }

    @Test
    void anInterruptCancelsTheCall() throws Exception {
        var left = new CountDownLatch(1);
        try (var silent = MockBackend.silent(left)) {
            var call = new FutureTask<>(() -> client.get(silent.url("/")));
            Thread caller = Thread.startVirtualThread(call);
            Await.until("the request", () -> !silent.requests().isEmpty());
            caller.interrupt();
            assertThatThrownBy(call::get).hasCauseInstanceOf(InterruptedException.class);
            left.await();
        }
    }

    @Test
    void closingFailsTheCallsInProgressAndLaterOnes() throws Exception {
        try (var slow = MockBackend.start(connection -> {
            if (connection.readHead().contains("/body")) connection.send("HTTP/1.1 200 OK\r\n\r\n");
            connection.awaitClose();
        })) {
            var reading = new FutureTask<>(client.get(slow.url("/body"))::text);
            var waiting = new FutureTask<>(() -> client.get(slow.url("/head")));
            Thread.startVirtualThread(reading);
            Thread.startVirtualThread(waiting);
            Await.until("both requests", () -> slow.requests().size() == 2);
            client.close();
            assertThatThrownBy(reading::get).hasCauseInstanceOf(IOException.class);
            assertThatThrownBy(waiting::get).hasCauseInstanceOf(IOException.class);
            assertThatThrownBy(() -> client.get(slow.url("/"))).hasMessage("the client was closed");
        }
    }
}
