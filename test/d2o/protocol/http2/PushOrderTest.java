package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Pushes that real handlers ask for and answer. */
class PushOrderTest {
    @AutoClose
    private static final Scratch FILES = Scratch.create();

    @AutoClose
    private static final MockBackend SILENT = MockBackend.start(MockBackend.Connection::awaitClose);

    @AutoClose
    private static final MockBackend CONTINUING = MockBackend.start(connection -> {
        connection.readHead();
        connection.send("HTTP/1.1 100 Continue\r\nlink: </small.js>; rel=preload\r\n\r\n");
        connection.send("HTTP/1.0 200 OK\r\n\r\npage");
    });

    @AutoClose
    private static final TestServer SERVER = TestServer.withPaths(
            "shutdown-timeout: 0.1", """
            /silent: {proxy.reverse.url: "%s"}
            /continuing: {proxy.reverse.url: "%s"}
            /:
              mruby.handler: |
                ->(env) { [399, { "link" => "<#{env["QUERY_STRING"]}>; rel=preload" }, []] }
              file.dir: %s
            """.formatted(SILENT.url("/"), CONTINUING.url("/"), FILES.path()));

    @BeforeAll
    static void writeFiles() {
        FILES.write("index.html", "page");
        FILES.write("small.js", "script");
        SERVER.get(
                Protocol.H2C, "/" + FILES.write("large.js", "x".repeat(300_000)).getFileName());
    }

    @ParameterizedTest
    @ValueSource(strings = {"/small.js", "/large.js"})
    void aScriptFinishesBeforeAPageFromAFile(String script) {
        try (var client = connect()) {
            client.get(1, "/?" + script);
            assertThat(client.orderOfData(1, 2)).containsExactly(2, 1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/missing.js", "/silent/stuck.js"})
    void aScriptThatDoesNotComeDoesNotKeepThePage(String script) {
        try (var client = connect()) {
            client.get(1, "/?" + script);
            assertThat(client.body(1)).isEqualTo("page");
        }
    }

    private static FrameClient connect() {
        var client = FrameClient.over(RawConnection.to(SERVER.port()), SETTINGS_INITIAL_WINDOW_SIZE, 1 << 20);
        client.openWindow(0, 1 << 20);
        return client;
    }

    @Test
    void aBackendMayAskForAPushInA100() {
        try (var client = connect()) {
            client.get(1, "/continuing");
            assertThat(client.body(2)).isEqualTo("script");
            assertThat(client.status(1)).isEqualTo("200");
        }
    }
}
