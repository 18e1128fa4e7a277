package d2o.server;

import static d2o.testing.Protocol.H2;
import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.Baseline;
import d2o.testing.Curl;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One server meets every fault. After each it must still answer, and hold no more buffers, Fibers or descriptors. */
class FaultsTest {
    /** In place of a status: the response has begun, and must not look complete. */
    private static final int CUT_OFF = 0;

    /** More than the kernel's buffers take. */
    private static final int UPLOAD_LIMIT = 12_000_000;

    private static final String HTTP_START = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n";
    private static final String FASTCGI_START = "\1\6\0\1\0\3\0\0\nab";

    private static final Semaphore REACHED = new Semaphore(0);
    private static volatile MockBackend.Script behaviour = MockBackend.Connection::awaitClose;

    /** It stands in for an HTTP server, a FastCGI application and Redis alike. */
    @AutoClose
    private static final MockBackend BACKEND = MockBackend.start(connection -> {
        MockBackend.Script script = behaviour;
        connection.readBytes(1);
        script.run(connection);
    });

    @AutoClose
    private static final Scratch FILES = Scratch.create();

    @AutoClose
    private static final Sandbox RUBY = new Sandbox(withPlaces("""
                    ruby.offload-threads: 1
                    ruby.client-left-timeout: 0
                    limit-request-body: LIMIT
                    temp-buffer-threshold: 1048576
                    proxy.timeout.keepalive: 0
                    store.redis: {url: "redis://127.0.0.1:PORT", timeout: 60}
                    """), withPlaces("""
                    /files: {file.dir: FOLDER}
                    /proxy: {proxy.reverse.url: "http://127.0.0.1:PORT"}
                    /fastcgi: {fastcgi.connect: PORT}
                    /fetch: {mruby.handler: '->(env) { http_request("http://127.0.0.1:PORT", body: env["rack.input"]) }'}
                    /next: {mruby.handler: H2O.next, proxy.reverse.url: "http://127.0.0.1:PORT"}
                    /hasty/proxy: {proxy.reverse.url: "http://127.0.0.1:PORT", proxy.timeout.io: 100}
                    /hasty/fastcgi: {fastcgi.connect: PORT, fastcgi.timeout.io: 100}
                    /brief: {ruby.timeout: 0.3, mruby.handler: "->(env) { $app.call(env) }"}
                    /declining: {mruby.handler: "->(env) { $app.call(env) }", redirect: /elsewhere}
                    """));

    private Baseline baseline;

    private static String withPlaces(String yaml) {
        return yaml.replace("PORT", "" + BACKEND.port())
                .replace("LIMIT", "" + UPLOAD_LIMIT)
                .replace("FOLDER", FILES.path().toString());
    }

    /** The first use of a protocol makes buffers that are constants. */
    @BeforeAll
    static void warmUp() {
        for (Protocol protocol : List.of(HTTP1, H2C, H2)) RUBY.server().get(protocol, "/files/absent");
    }

    @BeforeEach
    void takeBaseline() {
        RUBY.serve("nil");
        REACHED.drainPermits();
        baseline = new Baseline();
    }

    @AfterEach
    void goesOnWithNothingLeftBehind() {
        RUBY.awaitIdle();
        baseline.awaitReturn();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /proxy         | dies          | 502 | I/O error
            /proxy         | lies          | 502 | invalid response
            /proxy         | dies midway   | 0   | I/O error
            /hasty/proxy   | hangs         | 504 | timeout
            /hasty/proxy   | hangs midway  | 0   | timeout
            /next          | dies          | 502 | I/O error
            /next          | dies midway   | 0   | I/O error
            /fetch         | dies midway   | 0   | I/O error
            /fastcgi       | dies          | 503 | connection failure
            /fastcgi       | lies          | 503 | it does not speak FastCGI
            /fastcgi       | is overloaded | 503 | request refused (it is overloaded)
            /fastcgi       | dies midway   | 0   | connection failure
            /fastcgi       | gives up      | 0   | request refused (it is overloaded)
            /hasty/fastcgi | hangs         | 504 | timeout
            /hasty/fastcgi | hangs midway  | 0   | timeout
            """)
    void aBackend(String path, String fault, int status, String logged) {
        String start = path.contains("fastcgi") ? FASTCGI_START : HTTP_START;
        String overloaded = "\1\3\0\1\0\10\0\0\0\0\0\0\2\0\0\0";
        behaviour = switch (fault) {
            case "dies" -> dyingAfter("");
            case "dies midway" -> dyingAfter(start);
            case "hangs" -> hangingAfter("");
            case "hangs midway" -> hangingAfter(start);
            case "is overloaded" -> hangingAfter(overloaded);
            case "gives up" -> hangingAfter(start + overloaded);
            default -> hangingAfter("what is this about?\r\n\r\n");
        };
        assertOutcome(RUBY.server().get(H2C, path), status);
        assertLoggedOnce(logged);
        assertThat(RUBY.log()).contains("127.0.0.1:" + BACKEND.port());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            dies  |                | 60  | connection closed
            dies  | *2~$1~a~$5~ab  | 60  | connection closed
            hangs | *2~$1~a~       | 0.1 | timeout
            hangs | ?what~         | 60  | ProtocolError
            hangs | $-7~           | 60  | ProtocolError
            hangs | *2000000000~   | 60  | ProtocolError
            """)
    void redis(String fault, String lastWords, double timeout, String logged) {
        String bytes = lastWords == null ? "" : lastWords.replace("~", "\r\n");
        behaviour = fault.equals("dies") ? dyingAfter(bytes) : hangingAfter(bytes);
        RUBY.serve("->(env) { H2O::Redis.new(port: %d, timeout: %s).get('a').join }", BACKEND.port(), timeout);
        assertOutcome(RUBY.get(), 500);
        assertLoggedOnce(logged);
        assertThat(RUBY.log()).contains("Redis at 127.0.0.1:" + BACKEND.port());
    }

    @Test
    void aRedisReplyThatWouldFillTheMemory() {
        behaviour = connection -> {
            connection.send("$500000000\r\n");
            byte[] part = new byte[1 << 20];
            for (int i = 0; i < 400; i++) connection.send(part);
        };
        RUBY.serve("->(env) { H2O::Redis.new(port: %d, timeout: 60).get('a').join }", BACKEND.port());
        assertOutcome(RUBY.get(), 500);
        assertLoggedOnce("a reply of over 64 MiB");
    }

    @Test
    void aRedisBehindTheStoreThatLies() {
        behaviour = dyingAfter("$4\r\nmany\r\n");
        RUBY.serve("->(env) { H2O::Store.incr('a') }");
        assertOutcome(RUBY.get(), 503);
        assertLoggedOnce("its answer to an increment is not a number");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            exit                                                     | 500 | SystemExit
            exit!                                                    | 500 | exit!
            Process.exit!(3)                                         | 500 | exit!
            Thread.exit                                              | 500 | killed
            Thread.main.kill                                         | 500 | SystemExit
            me = Thread.current; Thread.new { me.kill }; sleep       | 500 | killed
            Fiber.new { exit }.resume                                | 500 | SystemExit
            H2O.offload { exit }                                     | 500 | SystemExit
            H2O.offload { Thread.exit }                              | 500 | killed
            [200, {}, Enumerator.new { _1 << "a"; sleep 0.01; exit }]        | 0 | SystemExit
            [200, {}, Enumerator.new { _1 << "a"; sleep 0.01; Thread.exit }] | 0 | killed
            [200, {}, Enumerator.new { _1 << "a"; sleep 0.01; deep }]        | 0 | stack level too deep
            deep                                                     | 500 | stack level too deep
            Fiber.new { deep }.resume                                | 500 | stack level too deep
            H2O.offload { deep }                                     | 500 | stack level too deep
            raise Class.new(RuntimeError) { def message = deep }     | 500 | test.rb:1
            """)
    void aHandler(String code, int status, String logged) {
        RUBY.serve("def deep = deep; ->(env) { %s }", code);
        assertOutcome(RUBY.get(), status);
        assertLoggedOnce(logged);
    }

    @ParameterizedTest
    @ValueSource(strings = {"loop {}", "sleep", "begin; Queue.new.pop; rescue Exception; retry; end"})
    void anOffloadedBlockThatNeverEnds(String code) {
        RUBY.serve("->(env) { H2O.offload { %s } }", code);
        assertOutcome(RUBY.server().get(HTTP1, "/brief"), 503);
        assertThat(RUBY.eval("H2O.offload { :free }")).isEqualTo("free");
        assertLoggedOnce("H2O.offload was stopped at test.rb:1");
    }

    @Test
    void anOffloadedBlockThatNobodyWaitsForAnyMore() {
        RUBY.serve("""
                lambda do |env|
                  me = Thread.current
                  H2O.offload { me.raise "enough"; sleep }
                rescue RuntimeError
                  [200, {}, []]
                end""");
        assertOutcome(RUBY.server().get(HTTP1, "/brief"), 200);
        assertThat(RUBY.eval("H2O.offload { :free }")).isEqualTo("free");
        assertLoggedOnce("/brief: H2O.offload was stopped at test.rb:3");
    }

    /** JRuby passes these on to its main thread, which here is whichever booted the runtime. */
    @Test
    void aThreadThatExits() {
        String app =
                "->(env) { [Thread.new { exit }, Thread.new { exit! }].each { sleep 0.01 while _1.alive? }; [200, {}, []] }";
        var server = TestServer.withPaths("/: {mruby.handler: '" + app + "'}");
        try (server) {
            assertOutcome(server.get(HTTP1, "/"), 200);
            assertOutcome(server.get(HTTP1, "/"), 200);
        }
        assertThat(server.errorLog()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/dev/full", "| exit 1"})
    void aLogThatTakesNothing(String target) {
        try (var server = TestServer.withConfig("""
                listen: {host: 127.0.0.1, port: 0}
                num-threads: 1
                access-log: "%s"
                hosts: {default: {paths: {/: {redirect: /a}}}}
                """.formatted(target))) {
            Await.until("a report", () -> {
                assertOutcome(server.get(HTTP1, "/"), 302);
                return !server.errorLog().isEmpty();
            });
            assertThat(server.errorLog().lines()).first().asString().startsWith("access-log " + target + ": dropped ");
            assertOutcome(server.get(HTTP1, "/"), 302);
        }
    }

    /** HTTP/1.1 without TLS leaves the file to the kernel, and the other protocols read it. */
    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2"})
    void aFileThatIsCutShort(Protocol protocol) throws IOException {
        Path path = FILES.resolve("large");
        Path head = FILES.resolve("head-" + protocol);
        try (var file = new RandomAccessFile(path.toFile(), "rw")) {
            file.setLength(8L << 30);
            var reply = RUBY.server().getAsync(protocol, "/files/large", "--limit-rate", "30M", "-D", "" + head);
            Await.until("the response to begin", () -> head.toFile().length() > 0);
            file.setLength(0);
            assertThat(reply.join().exitCode()).isNotZero();
        }
        assertLoggedOnce(path + " shrank while it was being sent");
        // The cache lets go of a file once another has its name.
        Files.delete(path);
        try (var successor = new RandomAccessFile(path.toFile(), "rw")) {
            successor.setLength(1 << 20);
        }
        assertOutcome(RUBY.server().get(HTTP1, "/files/large", "-I"), 200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/proxy", "/fastcgi", "/fetch", "/next"})
    void aClientThatLeavesAtEachStep(String path) {
        String get = "GET " + path + " HTTP/1.1\r\nhost: a\r\n";
        String post = "POST " + path + " HTTP/1.1\r\nhost: a\r\ncontent-length: 2000000\r\n";
        String start = path.contains("fastcgi") ? FASTCGI_START : HTTP_START;
        for (boolean resets : List.of(false, true)) {
            leave(resets, get, _ -> {});
            behaviour = hangingAfter("");
            leave(resets, post + "expect: 100-continue\r\n\r\nsome", _ -> awaitBackend());
            leave(resets, post + "\r\n" + "x".repeat(20_000), _ -> awaitBackend());
            leave(resets, get + "\r\n", _ -> awaitBackend());
            behaviour = hangingAfter(start);
            leave(resets, get + "\r\n", client -> {
                awaitBackend();
                assertThat(client.readHeadReply().status()).isEqualTo(200);
            });
        }
        for (String sent : List.of("", start)) {
            behaviour = hangingAfter(sent);
            try (var _ = Curl.call(H2, RUBY.server().url(H2, path))) {
                awaitBackend();
            }
        }
        goesOnWithNothingLeftBehind();
        assertThat(RUBY.log()).isEmpty();
    }

    @Test
    void aClientThatLeavesWhileItsUploadIsOnDisk() {
        RUBY.serve("$read = 0; ->(env) { $read += 1000 while env['rack.input'].read(1000) }");
        String head = "POST /app HTTP/1.1\r\nhost: a\r\ncontent-length: 2000000\r\n\r\n";
        leave(true, head + "x".repeat(1_500_000), _ -> RUBY.await("$read == 1_500_000"));
        RUBY.awaitIdle();
        assertThat(RUBY.log()).isEmpty();
    }

    @Test
    void aClientThatLeavesWithTheDeclaredLengthDisturbsNoLaterWork() {
        RUBY.serve("""
                $go, $done = H2O::Channel.new, false
                ->(env) { [200, { "content-length" => "2" }, Enumerator.new { _1 << "ab"; $done = $go.shift }] }""");
        try (RawConnection client = RUBY.open()) {
            assertThat(client.readReply().body()).isEqualTo("ab");
            client.shutdownOutput();
            client.awaitClose();
        }
        RUBY.eval("$go << true");
        RUBY.await("$done");
        assertThat(RUBY.log()).isEmpty();
    }

    @Test
    void aStreamThatGoesOnPastItsDeclaredLength() {
        RUBY.serve("->(env) { [200, { 'content-length' => ['3'] }, ['ab'].cycle] }");
        assertThat(RUBY.get().body()).isEqualTo("aba");
        RUBY.awaitIdle();
        assertThat(RUBY.log()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2C"})
    void anUploadThatTurnsOutTooLargeIsTheClientsFaultAlone(Protocol protocol) {
        RUBY.serve("->(env) { [200, {}, [env['rack.input'].read]] }");
        Path upload = FILES.write("upload", "x".repeat(UPLOAD_LIMIT + 1));
        Reply reply = RUBY.get(protocol, "", "-H", "transfer-encoding: chunked", "--data-binary", "@" + upload);
        assertThat(reply.status()).isEqualTo(413);
        RUBY.awaitIdle();
        assertThat(RUBY.log()).isEmpty();
    }

    /** The call reads the upload from disk only after the request has ended. */
    @ParameterizedTest
    @ValueSource(ints = {202, 399})
    void anUploadOutlivesItsRequestForACallThatNobodyWaitsFor(int status) {
        var received = new CompletableFuture<Integer>();
        behaviour = connection -> {
            REACHED.acquire();
            received.complete(connection.readBody(connection.readHead()).length);
            connection.send("HTTP/1.1 204 No Content\r\n\r\n");
        };
        RUBY.serve("""
                lambda do |env|
                  http_request("%s", method: "POST", body: env["rack.input"])
                  [%d, {}, []]
                end""", BACKEND.url("/"), status);
        Path upload = FILES.write("upload", "x".repeat(UPLOAD_LIMIT));
        Reply reply = RUBY.server().get(HTTP1, "/declining", "--data-binary", "@" + upload);
        assertThat(reply.status()).isEqualTo(status == 399 ? 302 : status);
        REACHED.release();
        Await.until("the whole upload", received::isDone);
        assertThat(received.join()).isEqualTo(UPLOAD_LIMIT);
    }

    private static MockBackend.Script dyingAfter(String bytes) {
        return connection -> {
            connection.send(bytes);
            connection.shutdownOutput();
            connection.awaitClose();
        };
    }

    private static MockBackend.Script hangingAfter(String bytes) {
        return connection -> {
            connection.send(bytes);
            REACHED.release();
            connection.awaitClose();
        };
    }

    private static void awaitBackend() {
        Await.until("the request to reach the backend", REACHED::tryAcquire);
    }

    private static void leave(boolean resets, String sent, Consumer<RawConnection> before) {
        try (var client = RawConnection.to(RUBY.server().port())) {
            client.send(sent);
            before.accept(client);
            if (resets) client.reset();
        }
    }

    private static void assertOutcome(Reply reply, int status) {
        if (status != CUT_OFF) assertThat(reply.status()).as(RUBY::log).isEqualTo(status);
        else if (reply.status() < 500)
            assertThat(reply.exitCode()).as("%s", reply).isNotZero();
    }

    /** Unwinding a deep stack may hold the loop for long enough to be reported, which is another matter. */
    private static void assertLoggedOnce(String text) {
        Await.until("an entry in the log", () -> !RUBY.log().isEmpty());
        RUBY.awaitIdle();
        assertThat(RUBY.log().lines().filter(line -> !line.startsWith(" ") && !line.contains("has held its runtime")))
                .singleElement()
                .asString()
                .contains(text);
    }
}
