package d2o.handler.proxy;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.MockBackend;
import d2o.testing.Nginx;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Files;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The habits of clients and backends that H2O and nginx put up with. */
class InteroperabilityTest {
    private static final Map<String, String> SLOPPY_RESPONSES = Map.of(
            "/lf", "HTTP/1.1 200 OK\ncontent-length: 2\n\nok",
            "/one-lf", "HTTP/1.1 200 OK\r\na: b\ncontent-length: 2\r\n\r\nok",
            "/lengths", "HTTP/1.1 200 OK\r\ncontent-length: 2\r\nContent-Length: 2\r\n\r\nok",
            "/old-lengths", "HTTP/1.0 200 OK\r\ncontent-length: 2\r\nContent-Length: 2\r\n\r\nok",
            "/codings",
                    "HTTP/1.1 200 OK\r\n" + "transfer-encoding: chunked\r\n".repeat(2) + "\r\n2\r\nok\r\n0\r\n\r\n");

    @AutoClose
    private static final Scratch FILES = Scratch.create();

    @AutoClose
    private static final MockBackend MOCK = MockBackend.start(connection -> {
        while (true) {
            String head = connection.readHead();
            int size = connection.readBody(head).length;
            connection.send(SLOPPY_RESPONSES.getOrDefault(
                    head.split(" ")[1], "HTTP/1.1 200 OK\r\nx-size: " + size + "\r\ncontent-length: 0\r\n\r\n"));
        }
    });

    @AutoClose
    private static final Nginx NGINX = Nginx.start("""
            absolute_redirect off;
            location / { return 200 "$uri length=$http_content_length upgrade=$http_upgrade key=$http_x_key"; }
            location ~ /go$ { return 302 $arg_to; }""");

    @AutoClose
    private static final TestServer SERVER = TestServer.withPaths("reproxy: ON", """
            /: {proxy.reverse.url: "NGINX/"}
            /b: {proxy.reverse.url: "NGINX/", proxy.header.add: "x-key: b"}
            /b/own: {redirect: /elsewhere}
            /based: {proxy.reverse.url: "NGINX/base/", proxy.header.add: "x-key: based"}
            /unix: {proxy.reverse.url: "http://[unix:SOCKET]/base/"}
            /mock: {proxy.reverse.url: "MOCK/"}
            /reproxy:
              mruby.handler: |
                ->(env) { [200, { "x-reproxy-url" => env["QUERY_STRING"] }, []] }
            /fetch:
              mruby.handler: |
                ->(env) { http_request(env["QUERY_STRING"], method: "POST", body: env["rack.input"]).join }
            /next:
              access-log: {path: LOG, format: "%u %{proxy.total-time}x %{proxy.response-bytes-body}x %{duration}x"}
              mruby.handler: H2O.next
              mruby.handler: H2O.next
              mruby.handler: |
                require "htpasswd.rb"
                Htpasswd.new("USERS", "staff")
              proxy.reverse.url: MOCK/
            """.replace("NGINX", NGINX.url(""))
            .replace("SOCKET", NGINX.socketPath().toString())
            .replace("MOCK", MOCK.url(""))
            .replace("LOG", FILES.resolve("log").toString())
            .replace(
                    "USERS",
                    FILES.write("users", "ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=\n")
                            .toString()));

    @ParameterizedTest
    @ValueSource(strings = {"/lf", "/one-lf", "/lengths", "/old-lengths", "/codings"})
    void takesASloppyResponse(String path) {
        for (String way : new String[] {"/mock", "/fetch?" + MOCK.url("")}) {
            Reply reply = SERVER.get(HTTP1, way + path);
            assertThat(reply.status()).isEqualTo(200);
            assertThat(reply.body()).isEqualTo("ok");
        }
    }

    @Test
    void writesAHeadWithLoneLineFeedsAnew() {
        try (var client = RawConnection.to(SERVER.port())) {
            client.send("GET /mock/plain HTTP/1.1\nhost: a\nx-a: 1\nx-b: 2\n\n");
            assertThat(client.readReply().status()).isEqualTo(200);
        }
        assertThat(MOCK.requests().getLast())
                .contains("\r\nx-a: 1\r\nx-b: 2\r\n")
                .doesNotContainPattern("[^\r]\n");
    }

    @Test
    void ignoresAnOfferToUpgrade() {
        assertThat(SERVER.get(HTTP1, "/x", "-H", "Upgrade: TLS/1.2", "-H", "Connection: Upgrade")
                        .body())
                .isEqualTo("/x length= upgrade= key=");
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2"})
    void statesTheLengthOfASmallChunkedBody(Protocol protocol) {
        for (String path : new String[] {"/x", "/fetch?" + NGINX.url("/x")}) {
            assertThat(SERVER.get(protocol, path, "-H", "Transfer-Encoding: chunked", "-d", "hello")
                            .body())
                    .startsWith("/x length=5 ");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2"})
    void streamsALargeChunkedBody(Protocol protocol) {
        String upload = "@" + FILES.write("large", "x".repeat(2_000_000));
        Reply reply = SERVER.get(protocol, "/mock/large", "-H", "Transfer-Encoding: chunked", "-d", upload);
        assertThat(reply.header("x-size")).isEqualTo("2000000");
        assertThat(MOCK.requests().getLast()).contains("transfer-encoding: chunked");
    }

    @Test
    void streamsAChunkedBodyThatGoesOn() {
        try (var client = RawConnection.to(SERVER.port())) {
            client.send("POST /mock/slow HTTP/1.1\r\nhost: a\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n");
            Await.until("the head", () -> MOCK.requests().stream().anyMatch(head -> head.startsWith("POST /slow ")));
            client.send("1\r\nc\r\n0\r\n\r\n");
            assertThat(client.readReply().header("x-size")).isEqualTo("3");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "/b/go?to=/new, /new, b",
        "/b/dir/go?to=new, /dir/new, b",
        "/b/go?to=/own, /own, ''",
        "/based/go?to=/base/new, /base/new, based",
        "/based/go?to=/new, /new, ''",
        "/unix/go?to=/new, /new, ''"
    })
    void followsARelativeRedirectAtTheBackendThatSentIt(String url, String reached, String key) {
        assertThat(SERVER.get(HTTP1, "/reproxy?" + url).body()).isEqualTo(reached + " length= upgrade= key=" + key);
    }

    @Test
    void rewritesARedirectThatNamesTheBackendsSocket() {
        String own = "http://[unix:" + NGINX.socketPath() + "]/base/x";
        assertThat(SERVER.get(HTTP1, "/unix/go?to=" + own, "-g", "-H", "Host: site.test")
                        .header("location"))
                .isEqualTo("http://site.test/unix/x");
    }

    @Test
    void logsWhatTheHandlersBehindH2oNextFoundOut() {
        assertThat(SERVER.get(HTTP1, "/next/lf", "-u", "ann:password").body()).isEqualTo("ok");
        Await.until("the log", () -> Files.size(FILES.resolve("log")) > 0);
        assertThat(FILES.resolve("log")).content().matches("ann \\d+\\.\\d{6} 2 \\d+\\.\\d{6}\n");
    }
}
