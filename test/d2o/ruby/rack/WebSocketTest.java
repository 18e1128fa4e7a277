package d2o.ruby.rack;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.Chromium;
import d2o.testing.Example;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WebSocketTest {
    private static final int TEXT = 0x81;
    private static final int BINARY = 0x82;
    private static final int CLOSE = 0x88;
    private static final int PING = 0x89;
    private static final int PONG = 0x8a;
    private static final String ECHO = "socket.each { socket << _1 }";

    /** @param head the final bit and the opcode */
    private record Frame(int head, String octets) {
        static Frame close(int code, String reason) {
            return new Frame(CLOSE, "" + (char) (code >> 8) + (char) (code & 0xff) + reason);
        }
    }

    @AutoClose
    private static Sandbox sandbox;

    @BeforeAll
    static void start() {
        sandbox = new Sandbox("compress: ON", "");
    }

    @Test
    void echoesTextBinaryAndFragmentsAroundAPing() {
        try (var client = connect("", ECHO)) {
            send(client, new Frame(TEXT, "Ã©"), new Frame(BINARY, "ÿ"), new Frame(TEXT, ""));
            assertThat(read(client)).isEqualTo(new Frame(TEXT, "Ã©"));
            assertThat(read(client)).isEqualTo(new Frame(BINARY, "ÿ"));
            assertThat(read(client)).isEqualTo(new Frame(TEXT, ""));
            send(client, new Frame(0x01, "aÃ"), new Frame(PING, "p"), new Frame(0x80, "©"));
            assertThat(read(client)).isEqualTo(new Frame(PONG, "p"));
            assertThat(read(client)).isEqualTo(new Frame(TEXT, "aÃ©"));
        }
    }

    @Test
    void checksLongTextToItsEndAndLeavesBinaryAlone() {
        String euros = "\u00e2\u0082\u00ac".repeat(2000);
        try (var client = connect("", ECHO)) {
            send(client, new Frame(0x01, euros.substring(0, 1000)), new Frame(0x80, euros.substring(1000)));
            assertThat(read(client)).isEqualTo(new Frame(TEXT, euros));
            send(client, new Frame(0x02, "ÿ"), new Frame(0x80, "ÿ"));
            assertThat(read(client)).isEqualTo(new Frame(BINARY, "ÿÿ"));
            send(client, new Frame(TEXT, euros + "ÿ"));
            assertThat(read(client).octets()).startsWith(Frame.close(1007, "").octets());
        }
    }

    @Test
    void aReaderGetsAllThatCameBeforeTheCloseAndMayStillWait() {
        String handler = "all = socket.map { sleep 0.01; _1 }; sleep 0.01;"
                + " $seen = [*all, socket.close_code, socket.close_reason, socket.write('late')].join(' ')";
        try (var client = connect("", handler)) {
            send(client, new Frame(TEXT, "a"), new Frame(TEXT, "b"), Frame.close(4000, "bye"));
            assertClosed(client, Frame.close(4000, "bye"));
        }
        sandbox.await("$seen == 'a b 4000 bye false'");
    }

    @Test
    void theEndOfTheBlockClosesNormallyAfterWhatItWrote() {
        try (var client = connect("", "socket << 'a'")) {
            assertThat(read(client)).isEqualTo(new Frame(TEXT, "a"));
            assertClosed(client, Frame.close(1000, ""));
        }
        try (var client = connect("", "socket.close(4001, 'done'); $seen = socket.closed?")) {
            assertClosed(client, Frame.close(4001, "done"));
        }
        sandbox.await("$seen == true");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            raise "broken"                 | broken (RuntimeError)
            socket.write("\\xff")          | the text is not valid UTF-8
            socket.write(1)                | expected a String, got Integer
            socket.close(1005)             | 1005 is not a close code
            socket.close(1000, "a" * 124)  | a close reason may have 123 bytes at most
            """)
    void anExceptionIsLoggedAndKeptFromTheClient(String handler, String logged) {
        try (var client = connect("", handler)) {
            assertClosed(client, Frame.close(1011, ""));
        }
        Await.until(logged, () -> sandbox.log().contains(logged));
    }

    @Test
    void closesOnWhatBreaksTheRules() {
        assertRefused(1009, new Frame(TEXT, "a".repeat(200)));
        assertRefused(1009, new Frame(TEXT, "a".repeat(11)));
        assertRefused(1009, new Frame(0x01, "a".repeat(6)), new Frame(0x80, "a".repeat(6)));
        assertRefused(1007, new Frame(TEXT, "ÿ"));
        assertRefused(1007, new Frame(TEXT, "aÃ"));
        assertRefused(1007, new Frame(0x01, "aÃ"), new Frame(0x80, ""));
        assertRefused(1007, new Frame(0x01, "aÃ"), new Frame(0x00, "a"));
        assertRefused(1007, new Frame(TEXT, "\u00ed\u00a0\u0080")); // A surrogate.
        assertRefused(1002, new Frame(0x83, ""));
        assertRefused(1002, new Frame(0x80, "a"));
    }

    @Test
    void aHandlerThatNeverReadsIsInterruptedWhenItsClientLeaves() {
        try (var client = connect("", "begin; sleep; rescue H2O::ClientLeft; $seen = socket.close_code; raise; end")) {
            send(client, new Frame(PING, ""), new Frame(0x01, "unfinished"));
            assertThat(read(client).head()).isEqualTo(PONG);
        }
        sandbox.await("$seen == 1006");
        sandbox.awaitIdle();
        assertThat(sandbox.log()).isEmpty();
    }

    @Test
    void aClientThatAnswersNoPingIsDropped() {
        try (var client = connect("ping_interval: 0.1", "socket.read; $seen = socket.close_code")) {
            client.awaitClose();
        }
        sandbox.await("$seen == 1006");
    }

    @Test
    void aWriterWaitsForAClientThatLags() {
        String handler = "$seen = 0; 1000.times { socket.write('a' * 60_000); $seen += 1 }";
        try (var client = connect("", handler)) {
            // This request is served only once the writer has given way.
            assertThat(Integer.parseInt(sandbox.eval("sleep 0.2; $seen"))).isLessThan(500);
            for (int i = 0; i < 1000; i++) assertThat(read(client).octets()).hasSize(60_000);
            assertClosed(client, Frame.close(1000, ""));
        }
    }

    @Test
    void aClientWaitsForAReaderThatLags() {
        String handler = "($go = H2O::Channel.new).shift; socket << socket.first(1000).sum(&:size).to_s";
        try (var client = connect("", handler)) {
            Frame large = new Frame(BINARY, "a".repeat(60_000));
            var sending = CompletableFuture.runAsync(
                    () -> {
                        for (int i = 0; i < 1000; i++) send(client, large);
                    },
                    Thread::startVirtualThread);
            sandbox.eval("sleep 0.5");
            assertThat(sending).isNotDone();
            sandbox.eval("$go << true");
            assertThat(read(client)).isEqualTo(new Frame(TEXT, "60000000"));
        }
    }

    @Test
    void theServerSaysThatItIsGoingAwayAfterAReloadAndWhenItStops() {
        String paths = "/app: {mruby.handler: '->(env) { H2O::WebSocket.accept(env) { |socket| socket.read } }'}";
        try (var server = TestServer.withPaths(paths)) {
            try (var client = connect(server)) {
                server.reloadWithPaths("shutdown-timeout: 1", paths);
                assertClosed(client, Frame.close(1001, ""));
            }
            var client = connect(server);
            var stopping = CompletableFuture.runAsync(server::close, Thread::startVirtualThread);
            try (client) {
                assertClosed(client, Frame.close(1001, ""));
            }
            stopping.join();
        }
    }

    @Test
    void aRequestThatCannotBeUpgradedIsRefused() {
        serve("", "socket.read");
        assertThat(sandbox.get(H2C, "").status()).isEqualTo(426);
        try (var client = RawConnection.to(sandbox.server().port())) {
            client.send(handshake().replace("HTTP/1.1", "HTTP/1.0"));
            assertThat(client.readReply().status()).isEqualTo(400);
        }
        sandbox.awaitIdle();
    }

    @Test
    void theChatExampleWorksInChromium() {
        try (var folder = Scratch.create()) {
            Path page = folder.write("test.html", """
                    <meta charset="utf-8">
                    <iframe src="/"></iframe><iframe src="/"></iframe>
                    <script>
                      const room = `ws://${location.host}/room`;
                      const element = (frame, id) => frames[frame].document.getElementById(id);
                      const until = async test => { while (!test()) await new Promise(go => setTimeout(go, 20)) };
                      const next = (target, name) => new Promise(go => target.addEventListener(name, go));
                      onload = async () => {
                        await until(() => !element(0, "send").disabled && !element(1, "send").disabled);
                        await until(() => {
                          element(0, "text").value = "<b>é</b>";
                          element(0, "send").click();
                          return element(1, "messages").firstChild;
                        });

                        const greedy = new WebSocket(room);
                        greedy.onopen = () => greedy.send("a".repeat(5000));
                        const closed = await next(greedy, "close");

                        const foreign = document.createElement("iframe");
                        foreign.sandbox = "allow-scripts";
                        foreign.srcdoc = `<script>const socket = new WebSocket("${room}");
                          socket.onopen = socket.onerror = event => parent.postMessage(event.type, "*")<\\/script>`;
                        document.body.append(foreign);
                        const verdict = await next(window, "message");

                        const seen = element(1, "messages").firstChild.textContent;
                        console.log(`result: ${seen} ${closed.code} ${closed.wasClean} ${verdict.data}`);
                      };
                    </script>
                    """);
            Example example = Example.named("chat")
                    .replacing("paths:\n", "paths:\n      /test: {file.file: %s}\n".formatted(page));
            try (TestServer server = example.start()) {
                assertThat(Chromium.result(server.url(HTTP1, "/test"))).isEqualTo("<b>é</b> 1009 true error");
                assertThat(server.errorLog()).isEmpty();
            }
        }
    }

    private static void serve(String options, String handler) {
        sandbox.serve("$seen = nil; ->(env) { H2O::WebSocket.accept(env, %s) { |socket| %s } }", options, handler);
    }

    private static String handshake() {
        return "GET /app HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: websocket\r\naccept-encoding: gzip\r\n"
                + "sec-websocket-version: 13\r\nsec-websocket-key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
    }

    private static RawConnection connect(String options, String handler) {
        serve(options, handler);
        return connect(sandbox.server());
    }

    private static RawConnection connect(TestServer server) {
        RawConnection client = RawConnection.to(server.port());
        client.send(handshake());
        assertThat(client.readReply().status()).as(server::errorLog).isEqualTo(101);
        return client;
    }

    private static void assertRefused(int code, Frame... frames) {
        try (var client = connect("max_message_bytes: 10", ECHO)) {
            send(client, frames);
            assertThat(read(client).octets()).startsWith(Frame.close(code, "").octets());
            assertThat(client.isClosedByPeer()).isTrue();
        }
    }

    private static void assertClosed(RawConnection client, Frame close) {
        assertThat(read(client)).isEqualTo(close);
        assertThat(client.isClosedByPeer()).isTrue();
    }

    /** With a mask of zeros, which changes nothing. */
    private static void send(RawConnection client, Frame... frames) {
        for (Frame frame : frames) {
            int size = frame.octets().length();
            String length = size < 126 ? "" + (char) (0x80 | size) : "þ" + (char) (size >> 8) + (char) (size & 0xff);
            client.send((char) frame.head() + length + "\0\0\0\0" + frame.octets());
        }
    }

    private static Frame read(RawConnection client) {
        byte[] head = client.readBytes(2);
        int size =
                head[1] < 126 ? head[1] : ByteBuffer.wrap(client.readBytes(2)).getChar();
        return new Frame(head[0] & 0xff, new String(client.readBytes(size), ISO_8859_1));
    }
}
