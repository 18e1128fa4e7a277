package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_ENABLE_PUSH;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_MAX_CONCURRENT_STREAMS;
import static io.netty.handler.codec.http2.Http2Error.CANCEL;
import static io.netty.handler.codec.http2.Http2FrameTypes.HEADERS;
import static io.netty.handler.codec.http2.Http2FrameTypes.PUSH_PROMISE;
import static io.netty.handler.codec.http2.Http2FrameTypes.RST_STREAM;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.core.Exchange;
import d2o.core.response.Preloads;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.protocol.TransportFixture;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.TestServer;
import io.netty.handler.codec.http2.Http2FrameTypes;
import java.io.ByteArrayOutputStream;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The fixture treats a request's {@code x-link} fields as its handler's {@code link} fields. */
class PushTest {
    private static final String A = "</a.css>; rel=preload";
    private static final String B = "</b.css>; rel=preload";

    @AutoClose
    private static final TransportFixture SITE = new TransportFixture("http2-idle-timeout: 0");

    @AutoClose
    private static final TransportFixture CASPER = new TransportFixture("http2-idle-timeout: 0\nhttp2-casper: ON");

    @AfterEach
    void everyExchangeEnds() {
        SITE.awaitAllEnded();
        CASPER.awaitAllEnded();
    }

    @Test
    void pushesWhileTheHandlerStillWorks() {
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/hold", "x-link", "<sub/x?1>; rel=preload", "accept-language", "sv", "cookie", "a=b");
            assertThat(client.body(2)).isEqualTo("GET http://site /sub/x?1 HTTP/2\naccept-language: sv\n");
            assertThat(client.await(HEADERS, 2).field("x-http2-push")).isEqualTo("pushed");
            assertThat(client.await(PUSH_PROMISE, 1).field(":authority")).isEqualTo("site");
            TransportFixture.answer(SITE.awaitHeld(), "page");
            assertThat(client.body(1)).isEqualTo("page");
        }
    }

    @Test
    void aRealClientTakesThePushOverTls() {
        String url = SITE.server.url(Protocol.H2, "/");
        assertThat(Programs.run("nghttp", "-ns", "-H", "x-link: " + A, url).orFail())
                .containsPattern("\\* .* 200 .* /a.css");
    }

    @Test
    void followsTheAttributesOfEachLink() {
        try (var client = SITE.connectHttp2()) {
            String kept = "</1>; rel=preload; nopush, </2>; rel=next; title=\"a, b\", </3>; rel=\"x preload\"";
            client.get(1, "/", "x-link", kept + ", </4>; rel=preload; x-http2-push-only");
            assertThat(promised(client, 1)).containsExactly("/3", "/4");
            assertThat(client.await(HEADERS, 1).field("link")).isEqualTo(kept);
        }
    }

    @Test
    void pushesEachPathOncePerConnection() {
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/", "x-link", A + ", " + A);
            client.get(3, "/", "x-link", A + ", " + B);
            assertThat(promised(client, 1)).containsExactly("/a.css");
            assertThat(promised(client, 3)).containsExactly("/b.css");
        }
    }

    @Test
    void pushesOnlyFromTheSameOriginUnlessAllowed() {
        String links = "<http://other/1>; rel=preload, <https://site/2>; rel=preload, <http://SITE:80/3>; rel=preload";
        assertThat(promisedBy(SITE, "x-link", links)).containsExactly("/3");
        try (var open = new TransportFixture("http2-allow-cross-origin-push: ON")) {
            assertThat(promisedBy(open, "x-link", links)).containsExactly("/1", "/2", "/3");
        }
    }

    @Test
    void pushesNothingThroughAProxyOrWhenEitherSideSaysNo() {
        assertThat(promisedBy(SITE, "x-link", A, "x-forwarded-for", "192.0.2.1"))
                .isEmpty();
        try (var client = SITE.connectHttp2(SETTINGS_ENABLE_PUSH, 0)) {
            client.get(1, "/", "x-link", A);
            assertThat(promised(client, 1)).isEmpty();
            assertThat(client.status(1)).isEqualTo("200");
        }
        try (var off = new TransportFixture("http2-push-preload: OFF")) {
            assertThat(promisedBy(off, "x-link", A)).isEmpty();
        }
    }

    @Test
    void keepsToTheClientsStreamLimit() {
        try (var client = SITE.connectHttp2(SETTINGS_MAX_CONCURRENT_STREAMS, 1)) {
            client.get(1, "/", "x-link", A + ", " + B);
            assertThat(promised(client, 1)).containsExactly("/a.css");
            client.body(2);
            client.sync();
            client.get(3, "/", "x-link", B);
            assertThat(promised(client, 3)).containsExactly("/b.css");
        }
    }

    @Test
    void aPushCanNeitherPushNorOutliveItsCancellation() {
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/", "x-link", "</hold>; rel=preload");
            Exchange pushed = SITE.awaitHeld();
            pushed.loop().execute(() -> Preloads.push(pushed, new Headers().add("link", A)));
            TransportFixture.onLoop(pushed, pushed::isEnded);
            client.cancel(2);
            SITE.awaitAllEnded();
            client.sync();
            assertThat(client.frames(PUSH_PROMISE)).hasSize(1);
        }
    }

    @Test
    void cancelsAPushThatFails() {
        try (var client = SITE.connectHttp2()) {
            client.get(1, "/", "x-link", "</hold>; rel=preload");
            Exchange pushed = SITE.awaitHeld();
            pushed.loop().execute(() -> pushed.fail(Failure.notFound()));
            assertThat(client.await(RST_STREAM, 2).error()).isEqualTo(CANCEL);
            assertThat(client.frames(HEADERS)).noneMatch(frame -> frame.stream() == 2);
            assertThat(TransportFixture.onLoop(
                            pushed, () -> pushed.outcome().response().headers().get("x-http2-push")))
                    .isEqualTo("cancelled");
        }
    }

    @Test
    void believesACacheDigest() {
        try (var open = new TransportFixture("http2-allow-cross-origin-push: ON")) {
            // The digest lists key 93 of 128: the first 7 bits of the SHA-256 of the first URL.
            String links = "<https://example.com/style.css>; rel=preload, <https://example.com/new.css>; rel=preload";
            assertThat(promisedBy(open, "x-link", links, "cache-digest", "AfdA; complete"))
                    .containsExactly("/new.css");
            assertThat(promisedBy(open, "x-link", links, "cache-digest", "AfdA; stale, !!, A"))
                    .hasSize(2);
        }
    }

    @Test
    void sendsBlockingAndCriticalPushesBeforeThePageAndOthersAfter() {
        try (var client = SITE.connectHttp2(SETTINGS_INITIAL_WINDOW_SIZE, 1 << 20)) {
            String links = "</zeros?50001>; rel=preload, " + A + ", </zeros?50002>; rel=preload; critical, " + B;
            client.openWindow(0, 1 << 20);
            client.get(1, "/zeros?50000", "x-link", links);
            assertThat(client.orderOfData(1, 2, 4, 6, 8)).containsExactly(6, 4, 8, 1, 2);
        }
    }

    @Test
    void sendsARequestedBlockingAssetFirstUnlessToldNotTo() {
        assertThat(orderOfImageAndStyle(SITE)).containsExactly(3, 1);
        try (var off = new TransportFixture("http2-reprioritize-blocking-assets: OFF")) {
            assertThat(orderOfImageAndStyle(off)).hasSizeGreaterThan(2);
        }
    }

    @Test
    void casperRemembersBlockingAssetsInItsCookie() {
        try (var client = CASPER.connectHttp2()) {
            client.get(1, "/", "x-link", A + ", " + B + ", </untracked>; rel=preload");
            assertThat(client.await(HEADERS, 1).field("set-cookie"))
                    .isEqualTo("h2o_casper=AAAAVAAAUw; Path=/; Expires=Tue, 01 Jan 2030 00:00:00 GMT; Secure");
            assertThat(client.await(HEADERS, 2).fields().contains("set-cookie")).isFalse();
        }
    }

    @Test
    void casperPushesOnlyWhatTheCookieLacks() {
        String links = A + ", " + B + ", </c.css>; rel=preload";
        assertThat(promisedBy(CASPER, "x-link", links, "cookie", "x=y; h2o_casper=AAAAVAAAUw"))
                .containsExactly("/c.css");
        assertThat(promisedBy(CASPER, "x-link", links, "cookie", "h2o_casper=%%%"))
                .hasSize(3);
    }

    @Test
    void casperCanTrackEveryType() {
        try (var site = new TransportFixture("http2-casper: {tracking-types: all, capacity-bits: 15}");
                var client = site.connectHttp2()) {
            client.get(1, "/", "x-link", "</image>; rel=preload");
            String cookie = client.await(HEADERS, 1).field("set-cookie").replaceFirst(";.*", "");
            assertThat(promisedBy(site, "x-link", "</image>; rel=preload", "cookie", cookie))
                    .isEmpty();
        }
    }

    @Test
    void showsTheStateOfTheConnection() {
        try (var server = TestServer.withHosts("", "default: {http2-debug-state: hpack, paths: {/: {}}}")) {
            assertThat(server.get(Protocol.H2, "/.well-known/h2/state").body())
                    .startsWith("{\"version\": \"draft-01\"")
                    .contains("\"SETTINGS_MAX_CONCURRENT_STREAMS\": 100", "\"inboundTableSize\": 4096")
                    .contains("\"streams\": {\"1\": {\"state\": \"HALF_CLOSED_REMOTE\"");
            assertThat(server.get(Protocol.HTTP1, "/.well-known/h2/state").status())
                    .isEqualTo(404);
        }
    }

    /** Both responses are queued behind a shut window, which then opens for both at once. */
    private static List<Integer> orderOfImageAndStyle(TransportFixture site) {
        try (var client = site.connectHttp2(SETTINGS_INITIAL_WINDOW_SIZE, 0)) {
            client.openWindow(0, 1 << 20);
            client.get(1, "/zeros?100000");
            client.get(3, "/a.css");
            client.sync();
            var both = new ByteArrayOutputStream();
            for (int stream : List.of(1, 3)) {
                both.writeBytes(
                        FrameClient.frame(Http2FrameTypes.WINDOW_UPDATE, 0, stream, FrameClient.int32(1 << 20)));
            }
            client.wire.send(both.toByteArray());
            return client.orderOfData(1, 3);
        }
    }

    private static List<String> promisedBy(TransportFixture site, String... fields) {
        try (var client = site.connectHttp2()) {
            client.get(1, "/", fields);
            return promised(client, 1);
        }
    }

    private static List<String> promised(FrameClient client, int stream) {
        client.await(HEADERS, stream);
        return client.frames(PUSH_PROMISE)
                .filter(frame -> frame.stream() == stream)
                .map(frame -> frame.field(":path"))
                .toList();
    }
}
