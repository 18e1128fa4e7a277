package d2o.cache;

import static d2o.cache.CacheFixture.FRESH;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.RedisServer;
import d2o.testing.TestServer;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Servers that share a Redis. */
class SharedPurgeTest {
    private static final String PURGER = """
            /purge:
              mruby.handler: |
                lambda do |env|
                  [200, {}, [H2O::Cache.purge(tag: env["QUERY_STRING"].split(",")).to_s]]
                rescue H2O::Store::Unavailable => e
                  [503, {}, [e.message]]
                end
            """;

    @Test
    void aPurgeReachesEveryServerEvenOneThatWasCutOff() {
        try (var origin = new Origin();
                var redis = RedisServer.start()) {
            String global = "cache: ON\nstore.redis: redis://127.0.0.1:" + redis.port();
            String proxy = "/: {proxy.reverse.url: \"%s\"}\n".formatted(origin.url("/"));
            try (var scripted = TestServer.withPaths(global, proxy + PURGER);
                    var plain = TestServer.withPaths(global, proxy)) {
                var purger = new CacheClient(scripted.port());
                var other = new CacheClient(plain.port());
                String page = origin.counting(FRESH, "surrogate-key: page").path();
                String kept = origin.counting(FRESH, "surrogate-key: kept").path();
                List.of(page, kept).forEach(other::get);

                assertThat(purger.body("/purge?unused,page")).isEqualTo("0");
                Await.until("the purge", () -> other.body(page).equals("v2"));

                plain.reloadWithPaths(global, proxy);
                redis.cli("ACL", "SETUSER", "default", "-xread");
                plain.awaitLog("cannot read the purges of other servers");
                purger.get("/purge?page");
                assertThat(other.body(page)).isEqualTo("v2");
                redis.cli("ACL", "SETUSER", "default", "+xread");
                Await.until("the missed purge", () -> other.body(page).equals("v3"));
                assertThat(other.body(kept)).isEqualTo("v1");

                assertThat(purger.body(kept)).isEqualTo("v2");
                redis.close();
                assertThat(purger.body("/purge?kept")).contains("the purge has reached only this server");
                assertThat(purger.body(kept)).isEqualTo("v3");
            }
        }
    }
}
