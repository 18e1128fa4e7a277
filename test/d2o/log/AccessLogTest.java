package d2o.log;

import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import d2o.config.yaml.ConfigFile;
import d2o.server.Features;
import d2o.server.Server;
import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.TestServer;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AccessLogTest {
    @TempDir
    static Path folder;

    private static TestServer server;

    private final String id = UUID.randomUUID().toString();

    @BeforeAll
    static void start() throws IOException {
        Files.writeString(folder.resolve("a.txt"), "hello");
        Files.writeString(folder.resolve("default.log"), "from before\n");
        server = TestServer.withPaths(
                "access-log: " + folder.resolve("default.log"), """
                /:
                  file.file: FOLDER/a.txt
                  setenv: {REMOTE_USER: zoë, STAGE: test}
                  access-log:
                    path: FOLDER/plain.log
                    format: '%m|%U|%q|%H|%<s|%>s|%b|%V|%v|%A|%p|%{local}p|%l|%u|%{STAGE}e|%{NONE}e|%{host}i|%{Content-Type}o|%<{content-type}o|%{none}o|%{none}x|100%% é'
                  access-log:
                    path: FOLDER/facts.log
                    escape: json
                    format: >-
                      {"q":"%q", "port":%{remote}p, "at":%{msec}t, "day":"%{%F}t", "agent":"%{user-agent}i", "referer":"%{referer}i",
                      "part":"<%{referer}i>", "pair":["%l","%l"], "connect":%{connect-time}x, "header":%{request-header-time}x,
                      "body":%{request-body-time}x, "request":%{request-total-time}x, "process":%{process-time}x,
                      "response":%{response-time}x, "duration":%{duration}x, "total":%{total-time}x, "proxy":%{proxy.total-time}x,
                      "connection":%{connection-id}x, "id":%{request-id}x, "stream":%{http2.stream-id}x, "error":"%{error}x",
                      "fields":%{request-header-count}x, "text":%{request-header-text-bytes}x, "tls":"%{ssl.protocol-version}x",
                      "bits":%{ssl.cipher-bits}x, "reused":%{ssl.session-reused}x, "alpn":"%{ssl.negotiated-protocol}x"}
                """.replace("FOLDER", folder.toString()));
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @EveryProtocol
    void appendsTheCombinedFormatByDefault(Protocol protocol) throws IOException {
        server.get(protocol, "/a?" + id, "-A", "tester", "-e", "http://from.test/");
        assertThat(line("default.log"))
                .matches("127\\.0\\.0\\.1 - zo\\\\xc3\\\\xab \\[\\d\\d/\\w{3}/\\d{4}(:\\d\\d){3} [+-]\\d{4}] .*")
                .endsWith(
                        "] \"GET /a?%s %s\" 200 5 \"http://from.test/\" \"tester\"".formatted(id, protocol.version()));
        assertThat(Files.readString(folder.resolve("default.log"))).startsWith("from before\n");
    }

    @EveryProtocol
    void describesTheRequestAndItsResponse(Protocol protocol) {
        server.get(protocol, "/a%20b/../c?" + id, "-H", "Host: shop.test");
        String port = Integer.toString(server.port(protocol));
        assertThat(line("plain.log").split("\\|"))
                .containsExactly(
                        "GET",
                        "/a%20b/../c",
                        "?" + id,
                        protocol.version(),
                        "200",
                        "200",
                        "5",
                        "shop.test",
                        "default",
                        "127.0.0.1",
                        port,
                        port,
                        "-",
                        "zo\\xc3\\xab",
                        "test",
                        "-",
                        "shop.test",
                        "text/plain",
                        "text/plain",
                        "-",
                        "-",
                        "100% é");
    }

    @EveryProtocol
    void writesJsonWithTimesAndFactsOfTheConnection(Protocol protocol) {
        long before = System.currentTimeMillis();
        server.get(protocol, "/?" + id, "-A", "a\"b\\c");
        JsonObject json = JsonParser.parseString(line("facts.log")).getAsJsonObject();
        assertThat(json.get("agent").getAsString()).isEqualTo("a\"b\\c");
        assertThat(json.get("at").getAsLong()).isBetween(before, System.currentTimeMillis());
        assertThat(json.get("day").getAsString()).matches("\\d{4}-\\d\\d-\\d\\d");
        assertThat(json.get("part").getAsString()).isEqualTo("<null>");
        assertThat(json.get("pair")).hasToString("[null,null]");
        assertThat(json.get("error").getAsString()).isEmpty();
        assertThat(List.of("referer", "proxy")).allMatch(key -> json.get(key).isJsonNull());
        assertThat(List.of("connect", "header", "body", "request", "process", "response", "duration", "total"))
                .allMatch(key -> json.get(key).toString().matches("\\d+\\.\\d{6}"));
        assertThat(List.of("port", "connection", "id"))
                .allMatch(key -> json.get(key).toString().matches("\\d+"));
        assertThat(json.get("fields").getAsInt()).isEqualTo(2);
        assertThat(json.get("text").getAsInt()).isEqualTo("user-agenta\"b\\caccept*/*".length());
        assertThat(json.get("stream")).hasToString(protocol.isHttp2() ? "1" : "null");
        assertThat(json.get("tls")).hasToString(protocol.isTls() ? "\"TLSv1.3\"" : "null");
        assertThat(json.get("bits").toString()).matches(protocol.isTls() ? "128|256" : "null");
        assertThat(json.get("reused")).hasToString(protocol.isTls() ? "0" : "null");
        if (protocol == Protocol.H2) assertThat(json.get("alpn").getAsString()).isEqualTo("h2");
    }

    @Test
    void aClientsBytesStayInsideTheirField() {
        try (var client = RawConnection.to(server.port())) {
            client.send(("GET /?" + id + " HTTP/1.1\r\nhost: a\r\nuser-agent: \" \té~\\\r\n\r\n").getBytes(UTF_8));
            client.readReply();
        }
        assertThat(line("default.log")).endsWith(" \"-\" \"\\x22 \\x09\\xc3\\xa9\\x7e\\\"");
        assertThat(line("facts.log")).contains("\"agent\":\"\\\" \\u0009\\u00e9\\u007e\\\\\",");
    }

    @EveryProtocol
    void countsNoBodyForHead(Protocol protocol) {
        server.get(protocol, "/?" + id, "--head");
        assertThat(line("default.log")).contains("\"HEAD /?" + id + " " + protocol.version() + "\" 200 0 ");
    }

    @Test
    void showsABackendsFirstAnswerAndItsTimes() {
        String paths = """
                /app: {proxy.reverse.url: "%s", reproxy: ON}
                /file: {file.file: %s}
                """;
        String log = "access-log: {path: " + folder.resolve("proxy.log")
                + ", format: '%U%q %<s %s %<{x-from}o %{x-from}o %{proxy.connect-time}x %{proxy.process-time}x'}";
        try (var backend = MockBackend.answering(
                        "HTTP/1.1 202 Accepted\r\nx-from: app\r\nx-reproxy-url: /file\r\ncontent-length: 0\r\n\r\n");
                var proxy = TestServer.withPaths(log, paths.formatted(backend.url("/"), folder.resolve("a.txt")))) {
            proxy.get(HTTP1, "/app?" + id);
            assertThat(line("proxy.log")).matches("/app\\?" + id + " 202 200 app -( \\d+\\.\\d{6}){2}");
        }
    }

    @Test
    void feedsOneCommandAndLetsItFinish() {
        Path sorted = folder.resolve("sorted.log");
        String log = "access-log: {path: '| sort >> " + sorted + "', format: '%U %s'}";
        try (var piping = TestServer.withPaths("/a: {" + log + "}\n/b: {" + log + "}")) {
            for (String path : List.of("/b", "/a", "/unlogged")) piping.get(HTTP1, path);
        }
        assertThat(sorted).hasContent("/a 404\n/b 404\n");
    }

    @Test
    void writesToAUnixSocket() throws IOException {
        Path socket = folder.resolve("log.sock");
        try (var collector =
                ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(socket))) {
            try (var sending = TestServer.withPaths("access-log: {path: " + socket + ", format: '%U'}", "/a: {}")) {
                sending.get(HTTP1, "/unmatched");
            }
            try (var connection = collector.accept()) {
                assertThat(Channels.newInputStream(connection)).hasContent("/unmatched\n");
            }
        }
    }

    @Test
    void aFullDiskCostsLinesButNoRequests() {
        try (var full = TestServer.withPaths("access-log: /dev/full", "/: {}")) {
            assertThat(full.get(HTTP1, "/").status()).isEqualTo(404);
            full.awaitLog("access-log /dev/full: dropped 1: No space left on device");
            assertThat(dropped(full)).isEqualTo(1);
        }
    }

    @Test
    void aCommandThatNeverReadsStallsNeitherRequestsNorTheExit() throws IOException {
        Path pid = folder.resolve("pid");
        String format = "%{big}i".repeat(100);
        var stalled = TestServer.withPaths(
                "access-log: {path: '| echo $$ > %s; exec sleep 600', format: '%s'}".formatted(pid, format), "/: {}");
        try (stalled;
                var client = RawConnection.to(stalled.port())) {
            for (int i = 0; i < 30; i++) {
                client.send("GET / HTTP/1.1\r\nhost: a\r\nbig: " + "x".repeat(4000) + "\r\n\r\n");
                assertThat(client.readReply().status()).isEqualTo(404);
            }
            stalled.awaitLog("its queue is full, so lines are being dropped");
            assertThat(dropped(stalled)).isPositive();
            Await.until("the command to start", () -> Files.exists(pid) && Files.size(pid) > 0);
        }
        assertThat(stalled.errorLog()).contains("the log was still stalled when it was closed");
        long command = Long.parseLong(Files.readString(pid).strip());
        Await.until("the command to end", () -> ProcessHandle.of(command).isEmpty());
    }

    @Test
    void aLogThatCannotBeOpenedStopsTheStartAndFailsTheCheck() {
        String config = "access-log: /no/a.log\nlisten: {host: 127.0.0.1, port: 0}\nhosts: {a: {paths: {}}}";
        String message = """
                test.conf:1:13: access-log: cannot open /no/a.log: No such file or directory
                    1 | access-log: /no/a.log
                      |             ^^^^^^^^^""";
        assertThatThrownBy(() -> TestServer.withConfig(config)).hasMessage(message);
        assertThatThrownBy(() -> Server.check(ConfigFile.parse("test.conf", config, Features.ALL)))
                .hasMessage(message);
    }

    @Test
    void aCheckCreatesNoFileAndRunsNoCommand() {
        Path file = folder.resolve("never");
        String config =
                "access-log: %s\naccess-log: '| touch %<s'\nlisten: 8080\nhosts: {a: {paths: {}}}".formatted(file);
        Server.check(ConfigFile.parse("test.conf", config, Features.ALL));
        assertThat(file).doesNotExist();
    }

    @EveryProtocol
    void tellsTheSizeOfBothHeads(Protocol protocol) throws IOException {
        Path sizes = folder.resolve("sizes-" + protocol + ".log");
        String log = "access-log: {path: " + sizes + ", format: '%{request-header-bytes}x %{response-header-bytes}x'}";
        try (var logging = TestServer.withPaths(log, "/: {header.add: 'x: " + "x".repeat(2000) + "'}")) {
            logging.get(protocol, "/", "-H", "x: " + "x".repeat(1000));
        }
        assertThat(Files.readString(sizes)).matches("1[01]\\d\\d 2[0-2]\\d\\d\n");
    }

    @Test
    void aCommandThatHasExitedIsStartedAgain() {
        Path firsts = folder.resolve("firsts.log");
        String log = "access-log: {path: '| head -n 1 >> " + firsts + "', format: '%U'}";
        try (var piping = TestServer.withPaths(log, "/: {}")) {
            Await.until("a line from a second run", () -> {
                piping.get(HTTP1, "/a");
                return firsts.toFile().length() >= "/a\n/a\n".length();
            });
        }
    }

    private static long dropped(TestServer server) {
        return server.server().platform().counters().named("access-log.dropped").sum();
    }

    /** The line of this test's request. */
    private String line(String log) {
        Await.until("a line in " + log, () -> find(log).isPresent());
        return find(log).orElseThrow();
    }

    private Optional<String> find(String log) {
        try {
            String text = new String(Files.readAllBytes(folder.resolve(log)), UTF_8);
            return text.lines()
                    .filter(line -> line.contains(id) && text.endsWith("\n"))
                    .findFirst();
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }
}
