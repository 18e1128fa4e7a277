package d2o.cache;

import static d2o.cache.CacheFixture.FRESH;
import static d2o.cache.CacheFixture.figure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The bounds on memory, and the figures that show them. */
class CacheLimitsTest {
    private static final int MAX_BYTES = 1 << 20;

    @AutoClose
    private final Origin origin = new Origin();

    private TestServer start(String global) {
        return TestServer.withPaths(
                "cache: ON\ncache.max-bytes: %d\n%s".formatted(MAX_BYTES, global), """
                /: {proxy.reverse.url: "%s"}
                /status: {status: ON}
                """.formatted(origin.url("/")));
    }

    @Test
    void aCrawlNeitherPassesTheBoundNorEvictsWhatIsPopular() {
        var popular = origin.counting(FRESH);
        var archive = origin.add(asked -> asked.reply(200, "x".repeat(20_000), FRESH));
        try (var server = start("")) {
            var client = new CacheClient(server.port());
            for (int page = 0; page < 300; page++) {
                if (page < 100) client.get(popular.path());
                client.get(archive.path() + "/" + page);
            }
            assertThat(client.body(popular.path())).isEqualTo("v1");
            assertThat(figure(client, "Bytes")).isBetween(MAX_BYTES / 2L, (long) MAX_BYTES);
            assertThat(figure(client, "Entries") + figure(client, "Evictions")).isEqualTo(301);
        }
    }

    @Test
    void aResponseOverTheBoundPassesThrough() {
        var fits = origin.add(asked -> asked.reply(200, "x".repeat(1000), FRESH));
        var large = origin.add(asked -> asked.reply(200, "x".repeat(1001), FRESH));
        try (var server = start("cache.max-response-bytes: 1000")) {
            var client = new CacheClient(server.port());
            for (int round = 0; round < 2; round++) {
                assertThat(client.body(fits.path())).hasSize(1000);
                assertThat(client.body(large.path())).hasSize(1001);
            }
            assertThat(List.of(fits.fetches(), large.fetches())).containsExactly(1, 2);
        }
    }

    @Test
    void refusesABoundThatTheHeapCannotHold() {
        assertThatThrownBy(() -> TestServer.withPaths("cache.max-bytes: 1099511627776", "/: {}"))
                .hasMessageContaining("more than half of Java's heap");
    }

    @Test
    void theAccessLogAndTheStatusTellWhatBecameOfEachRequest() throws IOException {
        var page = origin.add(asked -> {
            switch (asked.number()) {
                case 1 -> asked.reply(200, "page", FRESH + ", stale-if-error=600", "age: 700", "etag: \"a\"");
                case 2 -> asked.reply(503, "busy");
                case 3 -> asked.reply(304, "");
                default -> asked.reply(200, "changed");
            }
        });
        try (var folder = Scratch.create()) {
            Path log = folder.resolve("access.log");
            try (var server = start("access-log: {path: %s, format: \"%%{cache.result}x\"}".formatted(log))) {
                var client = new CacheClient(server.port());
                for (int request = 0; request < 4; request++) client.get(page.path());
                client.ask("DELETE", page.path());
                for (String column : List.of("Misses", "Stale", "Revalidated", "Hits", "Bypassed")) {
                    assertThat(figure(client, column)).as(column).isEqualTo(1);
                }
                assertThat(figure(client, "Bytes")).isZero();
            }
            assertThat(Files.readAllLines(log)).startsWith("miss", "stale", "revalidated", "hit", "bypass", "-");
        }
    }
}
