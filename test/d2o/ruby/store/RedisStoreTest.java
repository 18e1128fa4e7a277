package d2o.ruby.store;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.ruby.Sandbox;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.RedisServer;
import d2o.testing.TestServer;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RedisStoreTest extends StoreContract {
    private static final RedisServer REDIS = RedisServer.start("--user", "edge", "on", ">p@ss+", "~*", "+@all");
    private static final String SETTING =
            "store.redis: {url: 'redis://edge:p%40ss+@localhost:" + REDIS.port() + "/3', timeout: 60}";
    private static final Sandbox SANDBOX = new Sandbox(SETTING, SHARED_PATHS);
    private static final TestServer SECOND = TestServer.withPaths(SETTING, SHARED_PATHS);

    @AfterAll
    static void stop() {
        SANDBOX.close();
        SECOND.close();
        REDIS.close();
    }

    @Override
    Sandbox sandbox() {
        return SANDBOX;
    }

    @Override
    List<TestServer> cluster() {
        return List.of(SANDBOX.server(), SECOND);
    }

    /** Servers of different releases share one Redis, so these bytes must never change. */
    @Test
    void keepsToVersionOneOfTheFormat() {
        String value = "{ 'a' => [nil, true, false, -7, 2**64, 1.5], b: 'z'.b }";
        String stored = "d2o/1 h2:sUTF-8:1:aa6:ntfi-7:i18446744073709551616:d1.5:yUS-ASCII:1:bsASCII-8BIT:1:z";
        eval("store.set('written', " + value + "); store.set('number', -42)");
        assertThat(REDIS.cli("-n", "3", "mget", "d2o:value:written", "d2o:value:number"))
                .isEqualTo(stored + "\n-42");
        REDIS.cli("-n", "3", "set", "d2o:value:read", stored);
        assertThat(eval("store.get('read') == " + value)).isEqualTo("true");
    }

    @Test
    void namesAVersionThatItDoesNotKnow() {
        REDIS.cli("-n", "3", "set", "d2o:value:future", "d2o/2 n");
        assertThat(List.of("store.get('future')", "store.incr('future')", "store.fetch('future') { 1 }"))
                .map(this::errorOf)
                .containsOnly("H2O::Store::FormatError: the entry has format version 2, and this d2o reads only"
                        + " version 1 (key \"future\")");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "text",
                "d2o/1",
                "d2o/1 a999999999:",
                "d2o/1 sUTF-8:9:a",
                "d2o/1 sUTF-8:2000000000:a",
                "d2o/1 i1",
                "d2o/1 sNone:1:a",
                "d2o/1 nn"
            })
    void refusesWhatIsNotInItsFormat(String stored) {
        REDIS.cli("-n", "3", "set", "d2o:value:odd", stored);
        assertThat(errorOf("store.get('odd')")).startsWith("H2O::Store::FormatError: the entry is not in d2o's format");
    }

    @Test
    void takesOverTheLeaseOfAServerThatDied() {
        REDIS.cli("-n", "3", "set", "d2o:lease:orphan", "gone", "px", "200");
        assertThat(eval("store.fetch('orphan', wait: 600) { 'mine' }")).isEqualTo("mine");
    }

    @Test
    void failsWhileRedisIsDownAndRecovers() {
        int port = Programs.freePort();
        try (var own = new Sandbox("store.redis: {url: 'redis://127.0.0.1:" + port + "', timeout: 60}", "")) {
            own.serve("->(env) { [200, {}, [H2O::Store.incr('n').to_s]] }");
            for (int outage = 0; outage < 2; outage++) {
                assertThat(own.get().status()).isEqualTo(503);
                try (var _ = RedisServer.startOn(port)) {
                    assertThat(own.get().body()).isEqualTo("1");
                }
            }
            assertThat(own.log())
                    .contains("H2O::Store is unavailable: Redis at 127.0.0.1:" + port, "H2O::Store is available again");
        }
    }

    @Test
    void givesUpOnASilentRedis() {
        try (var silent = MockBackend.start(connection -> connection.awaitClose());
                var server = TestServer.withPaths(
                        "store.redis: {url: 'redis://127.0.0.1:" + silent.port() + "', timeout: 0.1}",
                        "/: {mruby.handler: '->(env) { H2O::Store.get(1) }'}")) {
            assertThat(server.get(HTTP1, "/").status()).isEqualTo(503);
            assertThat(server.errorLog()).contains("timeout", "H2O::Store::Unavailable");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"localhost:6379", "http://localhost", "redis://localhost/one", "redis://secret@localhost"})
    void refusesAUrlThatItCannotUse(String url) {
        assertThatThrownBy(() -> TestServer.withPaths("store.redis: " + url, "/: {redirect: /a}"))
                .isInstanceOf(ConfigError.class)
                .hasMessageContaining("expected a URL of the form redis://");
    }
}
