package d2o.cache;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import d2o.testing.Await;
import d2o.testing.RawConnection;
import d2o.testing.StatusTable;
import d2o.testing.TestServer;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.TestInstance;

/** A server with two loops and {@code cache: ON}, in front of an {@link Origin}. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class CacheFixture {
    static final String FRESH = "cache-control: max-age=600";
    static final int MAX_RESPONSE_BYTES = 1 << 20;

    final Origin origin = new Origin();
    final TestServer server = TestServer.withPaths(global(), paths());
    final CacheClient client = new CacheClient(server.port());

    String global() {
        return """
                num-threads: 2
                shutdown-timeout: 1
                cache: ON
                cache.max-response-bytes: %d
                """.formatted(MAX_RESPONSE_BYTES);
    }

    String paths() {
        return """
                /: {proxy.reverse.url: "%s"}
                /compressed: {proxy.reverse.url: "%1$s", compress: ON}
                /off: {proxy.reverse.url: "%1$s", cache: OFF}
                /status: {status: ON}
                """.formatted(origin.url("/"));
    }

    private JsonObject status() {
        return JsonParser.parseString(client.body("/status/json")).getAsJsonObject();
    }

    /** One cell of the cache's table on the status page. */
    static long figure(CacheClient client, String column) {
        return Long.parseLong(StatusTable.in(client.body(StatusTable.PATH), "cache")
                .column(column)
                .getFirst());
    }

    /** Sends a request for each user, and returns when the server is handling them all. */
    List<RawConnection> sendAtOnce(String path, int users, IntFunction<String> fieldOfUser) {
        List<RawConnection> connections = IntStream.range(0, users)
                .mapToObj(user -> client.send("GET", path, fieldOfUser.apply(user)))
                .toList();
        awaitOpenRequests(path, users);
        return connections;
    }

    void awaitOpenRequests(String path, int count) {
        Await.until(
                count + " open requests for " + path,
                () -> status().getAsJsonArray("requests").asList().stream()
                                .filter(request -> request.toString().contains(path))
                                .count()
                        == count);
    }

    @AfterAll
    void stop() {
        server.close();
        origin.close();
    }
}
