package d2o.handler.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Certificates;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Nginx;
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
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What the proxy does to requests and responses when nothing goes wrong. */
class ReverseProxyTest {
    private static final Certificates FILES = Certificates.localhost();
    private static final int TLS_PORT = Programs.freePort();
    private static final String DATED_COOKIE = "a=1; Expires=Wed, 21 Oct 2037 07:28:00 GMT";

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final Nginx NGINX =
            Nginx.start("""
            listen 127.0.0.1:%d ssl;
            ssl_certificate %s;
            ssl_certificate_key %s;
            client_max_body_size 0;
            location / { return 200 "$http_host $request_uri"; }
            location /store/ { alias %s/; dav_methods PUT; }
            """.formatted(TLS_PORT, FILES.certificate(), FILES.key(), FOLDER.path()));

    @AutoClose
    private static final MockBackend MOCK = MockBackend.answering("""
            HTTP/1.1 103 Early Hints\r
            link: </a.css>; rel=preload; nopush\r
            \r
            HTTP/1.1 200 OK\r
            Server: mock\r
            Set-Cookie: %s\r
            Set-Cookie: b=2\r
            Connection: x-private\r
            X-Private: 1\r
            Keep-Alive: timeout=5\r
            Link: </b.css>; rel=preload; nopush; x-http2-push-only\r
            Transfer-Encoding: chunked\r
            \r
            2\r
            ok\r
            0\r
            x-sum: 2\r
            \r
            """.formatted(DATED_COOKIE));

    @AutoClose
    private static final TestServer SERVER = TestServer.withPaths("send-informational: all", """
            /api: {proxy.reverse.url: "%s"}
            /store: {proxy.reverse.url: "%s"}
            /unix: {proxy.reverse.url: "http://[unix:%s]/"}
            /tls: {proxy.reverse.url: "https://localhost:%d/", proxy.ssl.cafile: "%s", proxy.preserve-host: ON}
            /mock: {proxy.reverse.url: "%s"}
            """.formatted(
                    NGINX.url("/v1/"), NGINX.url("/store"), NGINX.socketPath(), TLS_PORT, FILES.ca(), MOCK.url("/")));

    @EveryProtocol
    void appendsTheRawRestOfTheTargetToTheBase(Protocol protocol) {
        assertThat(SERVER.get(protocol, "/api/a%2Fb?q").body()).isEqualTo("127.0.0.1:" + NGINX.port() + " /v1/a%2Fb?q");
        assertThat(SERVER.get(protocol, "/api").body()).endsWith(" /v1/");
    }

    @Test
    void dotSegmentsCannotLeaveTheBase() {
        assertThat(SERVER.get(Protocol.HTTP1, "/api//../secret").body()).endsWith(" /v1/secret");
        assertThat(SERVER.get(Protocol.HTTP1, "/api/%2f%2E./secret").body()).endsWith(" /v1/secret");
    }

    @EveryProtocol
    void reachesUnixAndTlsBackends(Protocol protocol) {
        assertThat(SERVER.get(protocol, "/unix/x").body()).isEqualTo("localhost /x");
        assertThat(SERVER.get(protocol, "/tls/x", "-H", "host: site.test").body())
                .isEqualTo("site.test /x");
    }

    @EveryProtocol
    void streamsLargeBodiesBothWays(Protocol protocol) throws IOException {
        byte[] content = RandomBytes.of(3 << 20);
        Path file = Files.write(FOLDER.resolve("upload"), content);
        String path = "/store/" + protocol;

        assertThat(SERVER.get(protocol, path, "-T", file.toString()).status()).isEqualTo(201);
        assertThat(SERVER.get(protocol, path).bytes()).isEqualTo(content);
        assertThat(SERVER.get(protocol, path, "--head").header("content-length"))
                .isEqualTo(String.valueOf(content.length));
    }

    @EveryProtocol
    void passesHintsCookiesAndTrailersButNoHopByHopFields(Protocol protocol) {
        Reply reply = SERVER.getWithTrailers(protocol, "/mock");
        assertThat(reply.informational().getFirst().header("link")).contains("/a.css");
        assertThat(reply.headers("set-cookie")).containsExactly(DATED_COOKIE, "b=2");
        assertThat(reply.header("server")).startsWith("d2o/");
        assertThat(reply.header("x-private")).isNull();
        assertThat(reply.header("keep-alive")).isNull();
        assertThat(reply.header("link")).isNull();
        assertThat(reply.body()).isEqualTo("ok");
        assertThat(reply.trailer("x-sum")).isEqualTo("2");
    }

    @EveryProtocol
    void saysWhoAskedAndHow(Protocol protocol) {
        SERVER.get(protocol, "/mock", "-H", "host: site.test", "-H", "x-forwarded-proto: gopher");
        assertThat(MOCK.requests().getLast())
                .contains("x-forwarded-proto: " + protocol.scheme() + "\r\n", "x-forwarded-for: 127.0.0.1\r\n")
                .contains("via: " + protocol.version().replace("HTTP/", "") + " site.test\r\n")
                .doesNotContain("gopher");
    }

    @Test
    void editsTheRequestsFields() {
        assertThat(forwardedBy(SERVER)).isEqualTo("""
                        POST / HTTP/1.1\r
                        host: 127.0.0.1:%d\r
                        content-length: 0\r
                        X-Mixed-Case: kept\r
                        Cookie: a=1; b=2\r
                        x-forwarded-proto: http\r
                        x-forwarded-for: 127.0.0.1\r
                        Via: 1.0 first, 1.1 site.test\r
                        \r
                        """.formatted(MOCK.port()));
    }

    @Test
    void canLeaveTheForwardingFieldsAlone() {
        String paths = "/mock: {proxy.reverse.url: \"%s\"}".formatted(MOCK.url("/"));
        try (var server = TestServer.withPaths(
                "trusted-proxies: loopback\nproxy.emit-x-forwarded-headers: OFF\nproxy.emit-via-header: OFF\nsend-server-name: preserve",
                paths)) {
            assertThat(forwardedBy(server))
                    .contains("X-Forwarded-For: 192.0.2.1\r\n", "X-Forwarded-Proto: https\r\n", "Via: 1.0 first\r\n");
            assertThat(server.get(Protocol.HTTP1, "/mock").headers("server")).containsExactly("mock");
        }
        try (var server = TestServer.withPaths("proxy.preserve-x-forwarded-proto: ON", paths)) {
            assertThat(forwardedBy(server)).contains("x-forwarded-proto: https\r\n", "for: 127.0.0.1\r\n");
        }
    }

    private static String forwardedBy(TestServer server) {
        try (var client = RawConnection.to(server.port())) {
            client.send("""
                    POST /mock HTTP/1.1\r
                    Host: site.test\r
                    X-Mixed-Case: kept\r
                    Cookie: a=1\r
                    Cookie: b=2\r
                    Connection: close, x-private\r
                    X-Private: 1\r
                    Keep-Alive: 5\r
                    Proxy-Authorization: Basic eDp5\r
                    X-Forwarded-For: 192.0.2.1\r
                    X-Forwarded-Proto: https\r
                    Via: 1.0 first\r
                    \r
                    """);
            client.awaitClose();
        }
        return MOCK.requests().getLast();
    }
}
