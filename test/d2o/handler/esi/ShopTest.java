package d2o.handler.esi;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Example;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The walk through {@code conf/shop/} that its comments describe. */
class ShopTest {
    @AutoClose
    final Scratch folder = Scratch.create();

    final Path log = folder.resolve("origin.log");

    @AutoClose
    final TestServer origin = Example.inFile("conf/shop/origin.conf")
            .replacing("9000", "8080")
            .replacing("/dev/stdout", log)
            .start();

    @AutoClose
    final TestServer edge = Example.inFile("conf/shop/edge.conf")
            .replacing("9000", origin.port())
            .start();

    @Test
    void cachesAllButTheCartPurgesByTagAndOutlivesItsOrigin() {
        Reply home = edge.get(HTTP1, "/", "-b", "cart=teapot.kettle");
        assertThat(home.body())
                .contains("teapot, kettle, 50 euros", "18 euros", "32 euros")
                .doesNotContain("esi:");
        assertThat(home.header("cache-control")).isEqualTo("private, no-store");
        assertThat(edge.get(HTTP1, "/", "--compressed").body()).contains("Your cart is empty", "18 euros");

        assertThat(edge.get(HTTP1, "/admin/prices/teapot", "-d", "25").status()).isEqualTo(204);
        assertThat(edge.get(HTTP1, "/products/teapot").body()).contains("25 euros");
        assertThat(edge.get(HTTP1, "/", "-b", "cart=teapot").body())
                .contains("teapot, 25 euros", "32 euros")
                .doesNotContain("18 euros");
        Await.until("the four carts in the log", () -> fetches("/fragments/cart") == 4);
        assertThat(List.of(fetches("/"), fetches("/fragments/prices/kettle"), fetches("/fragments/prices/teapot")))
                .containsExactly(1L, 1L, 2L);

        // The kettle's price is stale when the origin goes.
        edge.get(HTTP1, "/admin/prices/kettle", "-d", "40");
        origin.close();
        Reply outage = edge.get(HTTP1, "/", "-b", "cart=teapot");
        assertThat(outage.status()).isEqualTo(200);
        assertThat(outage.body()).contains("Your cart will be back", "25 euros", "32 euros", "4 euros");
    }

    private long fetches(String path) {
        return Unchecked.get(() -> Files.readAllLines(log)).stream()
                .filter(("GET " + path + " 200")::equals)
                .count();
    }
}
