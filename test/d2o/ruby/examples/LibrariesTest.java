package d2o.ruby.examples;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.ruby.Sandbox;
import d2o.testing.Example;
import d2o.testing.MockBackend;
import d2o.testing.RedisServer;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The bundled handlers, loaded from their examples. Their details are in {@code spec/}. */
class LibrariesTest {
    @Test
    void aclGuardsEverySpellingOfAPath() {
        try (var server = Example.start("acl")) {
            assertThat(List.of("/admin", "/%61dmin/x", "/x/../admin", "//admin"))
                    .allMatch(path -> server.get(HTTP1, path).status() == 401);
            assertThat(statusOfAdmin(server, "-u", "guest:heavy water")).isEqualTo(200);
            assertThat(statusOfAdmin(server, "-H", "x-forwarded-for: 2001:db8::1"))
                    .isEqualTo(200);
            assertThat(statusOfAdmin(server, "-H", "x-forwarded-for: 192.0.2.1, 10.0.0.1"))
                    .isEqualTo(401);
            assertThat(statusOfAdmin(server, "-A", "BadBot")).isEqualTo(403);
            assertThat(server.get(HTTP1, "/old").header("location")).isEqualTo("/");
        }
    }

    private static int statusOfAdmin(TestServer server, String... curlArguments) {
        return server.get(HTTP1, "/admin", curlArguments).status();
    }

    @Test
    void loadsLibrariesAtFirstUseWithoutLettingOthersRun() {
        try (var sandbox = new Sandbox()) {
            assertThat(sandbox.eval("""
                    unloaded = $LOADED_FEATURES.grep(%r{d2o/(redis|store|acl)}).empty?
                    turns, done = 0, false
                    task { (turns += 1; sleep 0) until done }
                    before = turns
                    [H2O::Redis.new.disconnected?, H2O::Store.get(1), H2O::AccessRules]
                    done = true
                    [unloaded, turns - before]""")).isEqualTo("[true, 0]");
            assertThat(sandbox.eval("['127.0.0.1', nil].map { H2O.client_address('REMOTE_ADDR' => _1,"
                            + " 'HTTP_X_FORWARDED_FOR' => '192.0.2.1') }"))
                    .isEqualTo("[\"127.0.0.1\", \"\"]");
        }
    }

    @Test
    void refusesAMalformedTrustedProxy() {
        assertThatThrownBy(() -> TestServer.withPaths("trusted-proxies: [10.0.0.0/33]", "/: {redirect: /a}"))
                .isInstanceOf(ConfigError.class)
                .hasMessageContaining(
                        "expected an address, a CIDR range, loopback, private or unix, got \"10.0.0.0/33\"");
    }

    @Test
    void dosDetectorBansAnAddress() {
        try (var server = Example.named("dos-detector")
                .replacing("period: 60", "period: 10**10")
                .start()) {
            assertThat(statuses(server, 6)).containsExactly(200, 200, 200, 200, 403, 403);
        }
    }

    @Test
    void rateLimitRefusesTheEleventhRequest() {
        try (var server = Example.start("rate-limit")) {
            assertThat(statuses(server, 10)).containsOnly(200);
            Reply refused = server.get(HTTP1, "/");
            assertThat(refused.status()).isEqualTo(429);
            assertThat(Integer.parseInt(refused.header("retry-after"))).isBetween(1, 60);
        }
    }

    private static List<Integer> statuses(TestServer server, int requests) {
        return Stream.generate(() -> server.get(HTTP1, "/").status())
                .limit(requests)
                .toList();
    }

    @Test
    void storeCountsAndCaches() {
        try (var server = Example.start("store")) {
            assertThat(Stream.of("/visits", "/visits", "/report", "/report")
                            .map(path -> server.get(HTTP1, path).body()))
                    .containsExactly("1\n", "2\n", "{\"edition\":1}", "{\"edition\":1}");
        }
    }

    @Test
    void prometheusServesTheStatus() {
        try (var server = Example.named("prometheus")
                .replacing("duration-stats: ON", "duration-stats: ON\ncompress: ON")
                .start()) {
            assertThat(server.get(HTTP1, "/metrics", "--compressed").body())
                    .contains("# TYPE h2o_uptime gauge\n", "# TYPE h2o_status_errors_404 counter\n")
                    .containsPattern("\nh2o_evloop_latency_nanosec\\{version=\"[^\"]+\", thread=\"0\"} \\d+\n");
        }
    }

    @Test
    void routesByWhatRedisSays() {
        try (var backend = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\nshop");
                var redis = RedisServer.start();
                var server = Example.named("redis-routing")
                        .replacing("6379, timeout: 2", redis.port() + ", timeout: 60")
                        .replacing("http://127.0.0.1:9000/", backend.url("/default/"))
                        .start()) {
            redis.cli("hset", "tenant:shop.example", "backend", backend.url("/shop/"), "id", "42");
            assertThat(server.get(HTTP1, "/a", "-H", "host: Shop.example:80", "-H", "x-tenant: 1")
                            .body())
                    .isEqualTo("shop");
            assertThat(backend.requests().getFirst())
                    .startsWith("GET /shop/a ")
                    .contains("x-tenant: 42")
                    .containsOnlyOnce("x-tenant");
            assertThat(server.get(HTTP1, "/").status()).isEqualTo(404);
            redis.cli("shutdown");
            assertThat(server.get(HTTP1, "/").status()).isEqualTo(503);
        }
    }
}
