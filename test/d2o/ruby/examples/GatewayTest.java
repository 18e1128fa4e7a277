package d2o.ruby.examples;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Example;
import d2o.testing.MockBackend;
import d2o.testing.Nginx;
import d2o.testing.Programs;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import d2o.testing.TokenIssuer;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** {@code conf/gateway.conf} on two event loops, with one of its two backends down. */
class GatewayTest {
    private static final String ORIGIN = "https://shop.example.com";

    @AutoClose
    static final TokenIssuer issuer = new TokenIssuer();

    @AutoClose
    static final Nginx backend = Nginx.start("""
            gzip on;
            gzip_proxied any;
            default_type text/html;
            add_header cache-control "public, max-age=600";
            location / { return 200 "$http_x_user $request_id</body>"; }""");

    @AutoClose
    static final MockBackend provider = MockBackend.start(connection -> {
        String self = "http://" + connection.readHead().replaceAll("(?is).*\nhost: (\\S+).*", "$1");
        connection.send("""
                HTTP/1.1 200 OK\r
                connection: close\r
                \r
                {"issuer":"@","authorization_endpoint":"@/login","token_endpoint":"@/token","jwks_uri":"@/jwks"}""".replace("@", self));
    });

    @AutoClose
    static final TestServer gateway = Example.inFile("conf/gateway.conf")
            .replacing("https://id.example.com/jwks", issuer.jwksUrl())
            .replacing("OIDC.new(issuer: \"https://id.example.com", "OIDC.new(issuer: \"" + provider.url(""))
            .replacing("ENV[\"OIDC_COOKIE_SECRET\"]", "'s' * 32")
            .replacing("127.0.0.1:9000", "127.0.0.1:" + Programs.freePort())
            .replacing("127.0.0.1:9001", "127.0.0.1:" + backend.port())
            .replacing("hosts:", "num-threads: 2\nhosts:")
            .start();

    @Test
    void eachUserOfTheApiHasCopiesAndAQuotaOfTheirOwn() {
        String ann = issuer.authorization("ann", Map.of());
        String bob = issuer.authorization("bob", Map.of("plan", "pro"));
        List<Reply> replies =
                Stream.of(ann, bob, ann, bob).map(GatewayTest::api).toList();
        assertThat(replies.get(0).body())
                .startsWith("ann ")
                .isEqualTo(replies.get(2).body());
        assertThat(replies.get(1).body())
                .startsWith("bob ")
                .isEqualTo(replies.get(3).body());
        assertThat(replies.get(0).header("ratelimit-remaining")).isEqualTo("19");
        assertThat(api("x-user: ann").status()).isEqualTo(401);

        Programs.run("h2load", "-n40", "-c4", "-H", ann, gateway.url(HTTP1, "/api/orders"))
                .orFail();
        Reply refused = api(ann);
        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.header("access-control-allow-origin")).isEqualTo(ORIGIN);
        assertThat(api(bob).status()).isEqualTo(200);
    }

    @Test
    void pagesAreCachedEditedAndCounted() {
        List<String> pages = Stream.generate(() -> gateway.get(HTTP1, "/page", "--compressed", "-H", "x-user: ann")
                        .body())
                .limit(2)
                .toList();
        assertThat(pages.getFirst())
                .matches(" \\w+<script src=/analytics.js></script></body>")
                .isEqualTo(pages.getLast());
        assertThat(gateway.get(HTTP1, "/metrics").status()).isEqualTo(401);
        assertThat(gateway.get(HTTP1, "/metrics", "-u", "guest:heavy water").body())
                .containsPattern("d2o_cache_requests_total\\{result=\"hit\"} [1-9]")
                .contains("d2o_upstream_backend_up{");
    }

    @Test
    void theAdminAreaSendsAStrangerToTheProvider() {
        for (String path : List.of("/admin", "/%61dmin/users", "/page/../admin/")) {
            assertThat(gateway.get(HTTP1, path, "--path-as-is").header("location"))
                    .startsWith(provider.url("/login?"));
        }
    }

    private static Reply api(String header) {
        return gateway.get(H2C, "/api/orders", "-H", header, "-H", "origin: " + ORIGIN);
    }
}
