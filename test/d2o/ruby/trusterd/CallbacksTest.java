package d2o.ruby.trusterd;

import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RandomBytes;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The phases and accessors, against {@code test/resources/trusterd/callbacks.rb}. */
class CallbacksTest {
    private static Scratch root;
    private static TrusterdProgram server;

    @BeforeAll
    static void start() {
        root = Scratch.create();
        root.write("page.html", "0123456789");
        root.write(
                "users",
                "# members\n"
                        + Programs.run("htpasswd", "-nbm", "ann", "open:sesame").orFail());
        ProcessBuilder command = TrusterdProgram.command(Launcher.HOME + "/test/resources/trusterd/callbacks.rb");
        command.environment().put("ROOT", root.path().toString());
        server = TrusterdProgram.start(command);
    }

    @AfterAll
    static void stop() {
        server.close();
        root.close();
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2C"})
    void accessorsTellOfTheRequest(Protocol protocol) {
        Reply reply = server.get(protocol, "/a%20b?x=%31", "-A", "probe", "-H", "X-One: 1", "-H", "x-one: 2");
        assertThat(reply.body()).isEqualTo("""
                é
                "/a b"
                "?x=1"
                "/a b?x=1"
                "/a%%20b?x=%%31"
                "GET"
                "http"
                "/a b"
                ["127.0.0.1:%d"]
                nil
                "127.0.0.1"
                "probe"
                200
                "1"
                "GET"
                nil
                "1"
                true
                0
                3
                """.formatted(server.port()));
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2C"})
    void theBodyComesWholeUpToTheLimit(Protocol protocol) throws IOException {
        byte[] content = RandomBytes.of(3_000_000);
        Path upload = Files.write(root.resolve("upload"), content);
        assertThat(server.get(protocol, "/body", "--data-binary", "@" + upload).bytes())
                .isEqualTo(content);
        Files.write(upload, new byte[16 << 20]);
        assertThat(server.get(protocol, "/body", "--data-binary", "@" + upload).status())
                .isEqualTo(413);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/../page.html", "/a/%2e%2e/page.html", "/./page.html", "/a/.", "/a%5cb", "/page.html%00"})
    void aBadPathGets503AndStillPassesFixups(String path) {
        Reply reply = server.get(path, "-H", "x-raise: map");
        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.header("x-seen")).startsWith("503 ");
    }

    @Test
    void aStatusGivesItsErrorPage() {
        Reply reply = server.get("/status?429");
        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.header("content-type")).isEqualTo("text/html; charset=utf-8");
        assertThat(reply.body()).contains("<title>429</title>", "<h1>429 Too Many Requests</h1>");
        assertThat(server.get("/redirect").status()).isEqualTo(302);
        assertThat(server.get("/redirect").header("location")).isEqualTo("/new");
        assertThat(server.get("/created?201").body()).isEqualTo("made");
        assertThat(server.get("/created?404").body()).contains("404 Not Found").doesNotContain("made");
        assertThat(server.get("/status?100").status()).isEqualTo(500);
    }

    @Test
    void aContentBlockThatDidNotRunServesNobodyElse() {
        assertThat(server.get("/denied").status()).isEqualTo(403);
        assertThat(server.get("//denied").status()).isEqualTo(403);
        assertThat(server.get("/page.html").body()).isEqualTo("0123456789");
    }

    @Test
    void filesHaveTypesAndRangesForAnyMethod() {
        Reply reply = server.get("/moved");
        assertThat(reply.header("content-type")).startsWith("text/html");
        assertThat(reply.header("last-modified")).endsWith(" GMT");
        assertThat(reply.header("x-early")).isEqualTo("1");
        assertThat(reply.header("x-seen")).isEqualTo("200 10 test 10");
        assertThat(reply.headers("server")).containsExactly("fixed");
        assertThat(server.get("/page.html", "-r", "2-4").body()).isEqualTo("234");
        assertThat(server.get("/page.html", "-d", "x").body()).isEqualTo("0123456789");
        assertThat(server.get(HTTP1, "/page.html", "-I").header("content-length"))
                .isEqualTo("10");
        assertThat(server.get("/absent").body()).contains("<h1>404 Not Found</h1>");
        assertThat(server.get("/").status()).isEqualTo(404);
    }

    @Test
    void aPatternLeavesItsCapturesToTheBlock() {
        assertThat(server.get("/capture/42").header("x-id")).isEqualTo("42");
        assertThat(server.get("/capture/%ff").status()).isEqualTo(404);
    }

    @Test
    void aClientsTextCannotAddAHeaderOrALogLine() {
        Reply reply = server.get(HTTP1, "/inject?a%0d%0aset-cookie:%20b%22");
        assertThat(reply.header("set-cookie")).isNull();
        awaitLine("access.log", "\"GET /inject?a\\x0d\\x0aset-cookie: b\\x22 HTTP/1.1\" 404 ");
    }

    @Test
    void theServerAnswersForTheCallingRequestHoweverTheyInterleave() {
        List<CompletableFuture<Reply>> replies = IntStream.range(0, 8)
                .mapToObj(
                        n -> CompletableFuture.supplyAsync(() -> server.get("/wait?" + n), Thread::startVirtualThread))
                .toList();
        Await.until("all to wait", () -> server.get("/waiting").body().equals("8"));
        server.get("/open");
        for (int n = 0; n < replies.size(); n++) {
            assertThat(replies.get(n).join().body()).isEqualTo(("\"?" + n + "\"\n").repeat(5));
        }
    }

    @Test
    void aRequestWhoseClientLeftIsLogged() {
        try (var connection = RawConnection.to(server.port())) {
            connection.send("GET /wait?left HTTP/1.1\r\nhost: a\r\n\r\n");
            Await.until("it to wait", () -> server.get("/waiting").body().equals("1"));
            connection.reset(); // A FIN so soon after the request could be a half-close.
        }
        server.get("/open?left");
        awaitLine("access.log", "\"GET /wait?left HTTP/1.1\" 499 0 ");
        assertThat(server.program().stderr()).doesNotContain("ClientLeft");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/page.html", "/body"})
    void fixupsAndLoggingMayWait(String path) {
        Reply reply = server.get(path + "?late", "-H", "x-late: 1", "-d", "9876543210", "-A", "probe");
        assertThat(reply.status()).isEqualTo(200);
        assertThat(reply.header("x-seen")).isEqualTo("200 10 test 10");
        awaitLine("access.log", " GMT] \"POST " + path + "?late HTTP/2\" 299 10 \"-\" \"probe\"\n");
        awaitLine("appended.log", "\"" + path + "?late\" 9876543210\n");
    }

    @ParameterizedTest
    @ValueSource(strings = {"map", "access", "fixups"})
    void anExceptionGives500AndNamesItsLine(String phase) throws IOException {
        root.write("own-source.rb", "rputs 'the source'");
        for (String path : List.of("/own-source.rb", "/page.html")) {
            Reply reply = server.get(path + "?" + phase, "-H", "x-raise: " + phase);
            assertThat(reply.status()).isEqualTo(500);
            assertThat(reply.body()).contains("500 Internal Server Error").doesNotContain("source");
            awaitLine("access.log", path + "?" + phase + " HTTP/2\" 500 ");
        }
        server.program().awaitOutput("broken " + phase + " (RuntimeError)");
        assertThat(server.program().stderr()).containsPattern("callbacks.rb:\\d+.*: broken " + phase);
    }

    @Test
    void loggingCannotSetTheStatus() {
        assertThat(server.get("/page.html", "-H", "x-raise: logging").status()).isEqualTo(200);
        server.program().awaitOutput("set_status cannot be used in logging");
    }

    @Test
    void aScriptKeepsWhatItDefinesToItself() {
        root.write("own.rb", """
                \uFEFFecho [defined?(OWN), defined?(Helper), respond_to?(:helper, true), local_variables].inspect
                OWN = 1
                class Helper; end
                class String
                  def shout = upcase
                end
                def helper = uri
                $runs = $runs.to_i + 1
                echo "#{helper.shout} #{$runs}"
                set_status 202
                """);
        assertThat(server.get("/own.rb").body()).isEqualTo("[nil, nil, false, []]\n/OWN.RB 1\n");
        Reply again = server.get("/own.rb");
        assertThat(again.body()).isEqualTo("[nil, nil, false, []]\n/OWN.RB 2\n");
        assertThat(again.status()).isEqualTo(202);
        assertThat(again.header("last-modified")).endsWith(" GMT");
        assertThat(server.get("/own.rb/").status()).isEqualTo(404);
    }

    @Test
    void aSharedScriptKeepsItsConstants() {
        root.write("shared.rb", "SAME = 1\nRUNS ||= []\nlocal ||= 0\nRUNS << (local += 1)\nrputs ::RUNS.join + uri");
        assertThat(server.get("/shared.rb").body()).isEqualTo("1/shared.rb");
        assertThat(server.get("/shared.rb").body()).isEqualTo("11/shared.rb");
        assertThat(server.program().stderr()).doesNotContain("already initialized");
    }

    @Test
    void aScriptThatIsMissingGives404AndOneThatFails503() {
        assertThat(server.get("/own-absent.rb").status()).isEqualTo(404);
        root.write("own-raises.rb", "rputs 'half'\nraise 'in the script'");
        root.write("own-syntax.rb", "def secret(");
        for (String path : List.of("/own-raises.rb", "/own-syntax.rb")) {
            Reply reply = server.get(path);
            assertThat(reply.status()).isEqualTo(503);
            assertThat(reply.body()).doesNotContain("half", "secret");
        }
        server.program().awaitOutput("own-raises.rb:2");
    }

    @Test
    void basicAuth() {
        assertThat(server.get("/club").header("www-authenticate")).isEqualTo("Basic realm=\"The \\\"club\\\"\"");
        assertThat(server.get("/club", "-u", "ann:open:sesame").body()).isEqualTo("welcome");
        for (String wrong : List.of("ann:open", "bob:open:sesame", ":")) {
            assertThat(server.get("/club", "-u", wrong).status()).isEqualTo(401);
        }
    }

    @Test
    void countersHaveBothSpellings() {
        long[] before = counters();
        long[] after = counters();
        assertThat(Arrays.copyOf(after, 4)).containsExactly(before[0] + 1, before[0] + 1, before[2] + 1, before[2] + 1);
        assertThat(after[4]).isPositive().isEqualTo(after[5]);
        Await.until("only this request to be open", () -> counters()[6] == 1);
    }

    @Test
    void callbacksCanFetch() {
        assertThat(server.get("/fetch", "-H", "x-url: " + server.url("/page.html"))
                        .body())
                .isEqualTo("0123456789");
        assertThat(server.get("/simple").body()).isEqualTo("hi");
    }

    @Test
    void anUpstreamGetsTheRequestAndItsAnswerIsEdited() {
        try (var backend = MockBackend.start(connection -> {
            String head = connection.readHead();
            String body = new String(connection.readBody(head), UTF_8);
            String host = head.lines()
                    .filter(line -> line.startsWith("host: "))
                    .findFirst()
                    .orElseThrow()
                    .substring(6);
            connection.send("HTTP/1.1 302 Found\r\nlocation: http://" + host + "/next?a\r\nkeep-alive: 5\r\n"
                    + "connection: close\r\ntransfer-encoding: chunked\r\n\r\n4\r\n" + body + "\r\n0\r\n\r\n");
        })) {
            Reply reply = up(
                    "/up/a%20b?c",
                    backend.port(), "", "-X", "PUT", "-d", "data", "-H", "cookie: a=1", "-H", "cookie: b=2");
            assertThat(reply.body()).isEqualTo("data");
            assertThat(reply.header("location")).isEqualTo(server.url("/next?a"));
            assertThat(reply.header("via")).isEqualTo("test");
            assertThat(reply.header("keep-alive")).isNull();
            assertThat(reply.header("x-before")).isEqualTo("[nil, nil, nil]");
            assertThat(backend.requests().getFirst())
                    .startsWith("PUT /up/a%20b?c HTTP/1.1\r\nhost: 127.0.0.1:" + backend.port())
                    .contains("cookie: a=1; b=2")
                    .doesNotContain("x-forwarded", "connection:");
            awaitLine("access.log", "\"PUT /up/a b?c HTTP/2\" 302 4 ");

            up(
                    "/up",
                    backend.port(),
                    ", \"proto_major\": 2, \"proto_minor\": 0, \"keepalive\": false, \"uri\": \"/a b\\r\\n\"",
                    "-d",
                    "data");
            assertThat(backend.requests().getLast())
                    .startsWith("POST /a%20b%0D%0A HTTP/1.0\r\n")
                    .contains("connection: close");
        }
    }

    @Test
    void anUpstreamThatFailsGivesAnErrorPage() {
        assertThat(up("/up", Programs.freePort(), "").body()).contains("<h1>502 Bad Gateway</h1>");
        try (var silent = MockBackend.start(MockBackend.Connection::readToEnd)) {
            assertThat(up("/up", silent.port(), ", \"timeout\": 0.2").status()).isEqualTo(504);
        }
        try (var backend = MockBackend.answering("HTTP/1.1 403 No\r\ncontent-length: 3\r\n\r\nown")) {
            Reply reply = up("/up", backend.port(), "");
            assertThat(reply.status()).isEqualTo(403);
            assertThat(reply.body()).isEqualTo("own");
        }
    }

    @Test
    void anUpstreamsCertificateIsVerified() throws IOException {
        Path ca = root.write("ca.crt", Files.readString(Certificates.localhost().ca()));
        try (var backend = TestServer.withPaths("/: {redirect: {status: 307, url: /secure/}}")) {
            int port = backend.tlsPort();
            assertThat(up("/up", port, ", \"tls\": true").status()).isEqualTo(502);
            assertThat(up("/up", port, ", \"tls\": true, \"ca_file\": \"" + ca + '"')
                            .status())
                    .isEqualTo(307);
            assertThat(up("/up", port, ", \"tls\": true, \"verify\": false").status())
                    .isEqualTo(307);
        }
    }

    private static Reply up(String target, int port, String moreSettings, String... arguments) {
        String header = "x-upstream: {\"port\": " + port + moreSettings + "}";
        return server.get(
                target,
                Stream.concat(Stream.of("-H", header), Stream.of(arguments)).toArray(String[]::new));
    }

    private static long[] counters() {
        return server.get("/counters").body().lines().mapToLong(Long::parseLong).toArray();
    }

    private static void awaitLine(String file, String text) {
        Await.until(
                text + " in " + file, () -> Files.readString(root.resolve(file)).contains(text));
    }
}
