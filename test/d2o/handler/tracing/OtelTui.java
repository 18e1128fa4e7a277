package d2o.handler.tracing;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.TestServer;
import org.junit.jupiter.api.Test;

/**
 * Sends a trace to otel-tui, a viewer that is built on the OpenTelemetry Collector's receiver. Debian has no such
 * program, so this runs only when it is named: {@code mvn test -Dtest=OtelTui}.
 */
class OtelTui {
    @Test
    void showsTheTrace() {
        int port = Programs.freePort();
        String viewer =
                "stty cols 200 rows 50; exec otel-tui --host 127.0.0.1 --http %d --grpc %d --disable-internal-metrics"
                        .formatted(port, Programs.freePort());
        var inTerminal = new ProcessBuilder("script", "--quiet", "--flush", "--command", viewer, "/dev/null");
        inTerminal.environment().put("TERM", "xterm");
        try (var receiver = Programs.start(inTerminal);
                var backend = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n");
                var server = TestServer.withPaths(
                        "tracing: {endpoint: \"http://127.0.0.1:%d\", service-name: our-gateway}".formatted(port),
                        "/orders: {proxy.reverse.url: \"%s\"}".formatted(backend.url("/")))) {
            Programs.awaitPort(port);
            assertThat(server.get(HTTP1, "/orders/7").status()).isEqualTo(200);
            receiver.awaitOutput("our-gateway");
            receiver.awaitOutput("/orders");
            assertThat(server.errorLog()).isEmpty();
        }
    }
}
