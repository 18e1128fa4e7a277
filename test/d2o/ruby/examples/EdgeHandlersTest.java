package d2o.ruby.examples;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Example;
import d2o.testing.MockBackend;
import d2o.testing.Nginx;
import d2o.testing.Programs;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TokenIssuer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The examples of the bundled handlers, in front of the real proxy. Their specs have the details. */
class EdgeHandlersTest {
    private static final String OK = "HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n";

    @Test
    void jwtAuthLetsNoHeaderOfTheClientStandInForAClaim() {
        try (var issuer = new TokenIssuer();
                var backend = MockBackend.answering(OK);
                var server = Example.named("jwt-auth")
                        .replacing("https://id.example.com/jwks", issuer.jwksUrl())
                        .replacing("127.0.0.1:9000", "127.0.0.1:" + backend.port())
                        .start()) {
            String ann = issuer.authorization("ann", Map.of());
            for (List<String> forged : List.of(
                    List.of("x-user: root", "x-email: root"),
                    List.of("x-user: ann", "x_user: root"),
                    List.of("x-user: ann", "connection: x-user"),
                    List.of("X.User: root", "x_email: root"))) {
                Reply reply = server.get(HTTP1, "/", "-H", ann, "-H", forged.getFirst(), "-H", forged.getLast());
                assertThat(reply.status()).isEqualTo(200);
                assertThat(backend.requests().getLast())
                        .containsOnlyOnce("x-user: ann\r\n")
                        .doesNotContain("root");
            }
            assertThat(server.get(H2C, "/", "-H", "x-user: ann").status()).isEqualTo(401);
            assertThat(server.get(H2C, "/", "-H", ann, "-d", "a").status()).isEqualTo(403);
            String writer = issuer.authorization("bob", Map.of("scope", "read write"));
            assertThat(server.get(H2C, "/", "-H", writer, "-d", "a").status()).isEqualTo(200);
            assertThat(backend.requests()).hasSize(5);
        }
    }

    @Test
    void corsHoldsWhenTheBackendIsDown() {
        try (var server = Example.named("cors")
                .replacing("127.0.0.1:9000", "127.0.0.1:" + Programs.freePort())
                .start()) {
            Reply reply = server.get(H2C, "/", "-H", "origin: https://shop.example.com");
            assertThat(reply.status()).isEqualTo(502);
            assertThat(reply.header("access-control-allow-origin")).isEqualTo("https://shop.example.com");
            assertThat(reply.header("vary")).isEqualTo("origin");
        }
    }

    @Test
    void substituteEditsALargeCompressedPageAndKeepsItsValidatorsTrue() {
        String row = "<a href=http://app.internal/é>";
        try (var files = Scratch.create();
                var backend = Nginx.start(
                        "gzip on; root %s; types { text/html html; video/mp4 mp4; }".formatted(files.path()));
                var server = Example.named("substitute")
                        .replacing("127.0.0.1:9000", "127.0.0.1:" + backend.port())
                        .start()) {
            files.write("a.html", row.repeat(50_000) + "</body>");
            files.write("a.mp4", "0123</body>");
            String edited = "<a href=/é>".repeat(50_000) + "<script src=/a.js></script></body>";
            Reply plain = server.get(HTTP1, "/a.html", "-r", "0-9");
            Reply zipped = server.get(H2C, "/a.html", "--compressed");
            assertThat(zipped.header("content-encoding")).isNotNull();
            for (Reply reply : List.of(plain, zipped)) {
                assertThat(reply.body().equals(edited))
                        .as("the whole page is edited")
                        .isTrue();
                Reply again =
                        server.get(H2C, "/a.html", "--compressed", "-H", "if-none-match: " + reply.header("etag"));
                assertThat(again.status()).isEqualTo(304);
            }
            assertThat(server.get(HTTP1, "/a.html", "-I").header("content-length"))
                    .isNull();
            assertThat(server.get(HTTP1, "/a.mp4", "-r", "4-").body()).isEqualTo("</body>");
            assertThat(server.errorLog()).isEmpty();
        }
    }
}
