package d2o.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.core.Handler;
import d2o.core.response.Preloads;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EarlyHintsTest {
    private static final String LINK = "</a.css>; rel=preload; as=style";

    @Test
    void hintsOnlyToAClientThatRefusesPushAndMayGet1xx() {
        try (var site = new TransportFixture("preload-early-hints: ON");
                var takesPush = site.connectHttp2()) {
            Reply reply = site.server.get(Protocol.H2, "/", "-H", "x-link: " + LINK, "-H", "x-link: " + LINK);
            assertThat(reply.informational()).hasSize(1);
            assertThat(reply.informational().getFirst().headers("link")).containsExactly(LINK);
            assertThat(site.server
                            .get(Protocol.HTTP1, "/", "-H", "x-link: " + LINK)
                            .informational())
                    .isEmpty();
            takesPush.get(1, "/", "x-link", LINK);
            assertThat(takesPush.status(1)).isEqualTo("200");
        }
    }

    /** The page is held back until its stylesheet has been asked for, which only the hint can have caused. */
    @Test
    void chromiumFetchesAHintedAssetBeforeThePageExists(@TempDir Path profile) {
        var styleAskedFor = new CompletableFuture<Void>();
        Handler handler = exchange -> {
            if (!exchange.request().target().path().equals("/")) {
                exchange.respond(new Response(200, new Headers().add("content-type", "text/css"), Body.of("p {}")));
                if (exchange.request().target().path().equals("/a.css")) styleAskedFor.complete(null);
                return;
            }
            Preloads.push(exchange, new Headers().add("link", LINK));
            styleAskedFor.thenRunAsync(() -> exchange.respond(Response.text(200, "the hint worked")), exchange.loop());
        };
        Feature feature = Feature.of("Page", Directive.named("page").handler((_, _) -> handler));
        try (var server = TestServer.withFeature(feature, "preload-early-hints: ON", "/: {page: ON}")) {
            String page = Programs.run(
                            "chromium",
                            "--headless",
                            "--no-sandbox",
                            "--disable-gpu",
                            "--disable-background-networking",
                            "--no-proxy-server",
                            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                            "--ignore-certificate-errors",
                            "--user-data-dir=" + profile,
                            "--dump-dom",
                            server.url(Protocol.H2, "/"))
                    .orFail();
            assertThat(page).contains("the hint worked");
        }
    }
}
