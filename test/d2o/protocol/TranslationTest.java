package d2o.protocol;

import static d2o.protocol.http2.FrameClient.END_STREAM;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.protocol.http2.FrameClient;
import d2o.protocol.http3.StreamClient;
import d2o.protocol.http3.StreamClient.Call;
import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.TestServer;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The bytes that an HTTP/1.1 backend gets: one request, framed by us, and never the end of one that broke off. */
class TranslationTest {
    /** Ends a chunked body and starts a request, for a backend that is misled about the framing. */
    private static final String DECOY = "0\r\n\r\nGET /decoy HTTP/1.1\r\nhost: a\r\n\r\n";

    private static final String CHUNKED = "POST / HTTP/1.1\r\nhost: site\r\ntransfer-encoding: chunked\r\n\r\n";

    private static final StringBuffer RECEIVED = new StringBuffer();
    private static final AtomicBoolean CLOSED = new AtomicBoolean();

    /** It never answers, so each request has a connection of its own, which closes when the client leaves. */
    @AutoClose
    private static final MockBackend RECORDER = MockBackend.start(connection -> {
        try (InputStream in = connection.socket().getInputStream()) {
            for (int octet = in.read(); octet >= 0; octet = in.read()) RECEIVED.append((char) octet);
        } finally {
            CLOSED.set(true);
        }
    });

    @AutoClose
    private static final MockBackend ECHO = MockBackend.start(connection -> {
        while (true) {
            String body = new String(connection.readBody(connection.readHead()), StandardCharsets.ISO_8859_1);
            connection.send("HTTP/1.1 200 OK\r\ncontent-length: " + body.length() + "\r\n\r\n" + body);
        }
    });

    @AutoClose
    private static final TestServer SERVER = TestServer.withPaths("""
            proxy.preserve-host: ON
            proxy.emit-via-header: OFF
            proxy.emit-x-forwarded-headers: OFF
            """, """
            /: {proxy.reverse.url: "%s"}
            /proxy: {proxy.reverse.url: "%s"}
            /ruby:
              mruby.handler: |
                lambda do |env|
                  headers = env.select { |key, _| key.start_with?("HTTP_", "CONTENT_") }
                  http_request("%2$s", method: env["REQUEST_METHOD"], headers:, body: env["rack.input"]).join
                end
            """.formatted(RECORDER.url("/"), ECHO.url("/")));

    @BeforeEach
    void forget() {
        RECEIVED.setLength(0);
        CLOSED.set(false);
    }

    @EveryProtocol
    void aBodyStaysABodyWhateverTheMethodAndTheFieldsSay(Protocol protocol) {
        String framing = protocol.isHttp1() ? "Connection: content-length, transfer-encoding" : "x: y";
        for (String path : new String[] {"/proxy", "/ruby"}) {
            // With this field curl leaves out the length, on every protocol.
            for (String length : new String[] {"Content_Length: 0", "Transfer-Encoding: chunked"}) {
                assertThat(SERVER.get(protocol, path, "-XGET", "-H", framing, "-H", length, "--data-raw", DECOY)
                                .body())
                        .isEqualTo(DECOY);
            }
        }
        assertThat(ECHO.requests()).noneMatch(head -> head.contains("decoy"));
    }

    @Test
    void chunksAreWrittenAnewAndTrailersHaveNoSayInFraming() {
        try (var client = RawConnection.to(SERVER.port())) {
            client.send(CHUNKED.replace("chunked", "\tChunked ")
                    + "0003 ;a=\"b\"\r\nabc\r\n0;c\r\nContent-Length: 9\r\nHost: other\r\nx: y\r\n\r\n");
            awaitReceived("x: y");
        }
        assertReceived(CHUNKED + "3\r\nabc\r\n0\r\nx: y\r\n\r\n");
    }

    @Test
    void anHttp2BodyWithoutALengthIsChunked() {
        try (var client = FrameClient.over(RawConnection.to(SERVER.port()))) {
            client.post(1, "/");
            client.data(1, "", false);
            client.data(1, "abc", false);
            client.headers(1, END_STREAM, client.block("content-length", "9", "host", "other", "x", "y"));
            awaitReceived("x: y");
        }
        assertReceived(CHUNKED + "3\r\nabc\r\n0\r\nx: y\r\n\r\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"reset", "trailer", "surplus"})
    void anHttp2BodyThatGoesWrongIsLeftUnfinished(String fault) {
        boolean sized = fault.equals("surplus");
        try (var client = FrameClient.over(RawConnection.to(SERVER.port()))) {
            client.post(1, "/", sized ? new String[] {"content-length", "4"} : new String[0]);
            client.data(1, "abc", false);
            awaitReceived("abc");
            switch (fault) {
                case "reset" -> client.cancel(1);
                case "trailer" -> client.headers(1, END_STREAM, client.block("x", "y\r\n\r\n" + DECOY));
                default -> client.data(1, "d" + DECOY, true);
            }
            assertReceived(
                    sized ? "POST / HTTP/1.1\r\nhost: site\r\ncontent-length: 4\r\n\r\nabc" : CHUNKED + "3\r\nabc\r\n");
        }
    }

    /** Cut within a type, after a type, within a length, before a DATA payload, and within trailers. */
    @ParameterizedTest
    @ValueSource(strings = {"40", "00", "0040", "0005", "01100000"})
    void anHttp3BodyThatEndsWithinAFrameIsLeftUnfinished(String hex) {
        byte[] tail = HexFormat.of().parseHex(hex);
        try (var client = new StreamClient(SERVER)) {
            Call call = client.open("POST", "/").send("abc");
            awaitReceived("abc");
            call.sendRaw(IntStream.range(0, tail.length).map(i -> tail[i]).toArray())
                    .end();
            assertReceived(CHUNKED + "3\r\nabc\r\n");
            client.awaitClosed();
        }
    }

    @Test
    void anHttp3DataFrameThatIsCutShortIsLeftUnfinished() {
        try (var client = new StreamClient(SERVER)) {
            Call call = client.open("POST", "/").sendRaw(0x00, 0x05, 'a', 'b', 'c');
            awaitReceived("abc");
            call.end();
            assertReceived(CHUNKED + "3\r\nabc\r\n");
        }
    }

    private static void awaitReceived(String text) {
        Await.until(() -> text + " in " + RECEIVED, () -> RECEIVED.indexOf(text) >= 0);
    }

    private static void assertReceived(String all) {
        Await.until(() -> "the backend's connection to close after " + RECEIVED, CLOSED::get);
        assertThat(RECEIVED.toString()).isEqualTo(all);
    }
}
