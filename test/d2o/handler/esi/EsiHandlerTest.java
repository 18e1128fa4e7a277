package d2o.handler.esi;

import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.loop.MemoryBudget;
import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import d2o.testing.Unchecked;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** {@code ESI.new(H2O.next)} in front of a proxy or of files, in each of the ways that a config can have it. */
class EsiHandlerTest {
    private static final String HTML = "content-type: text/html\r\n";
    private static final String PUBLIC = "cache-control: public, max-age=600\r\n";
    private static final String DECLARED = HTML + "surrogate-control: content=\"ESI/1.0\"\r\n";

    private static final List<String> PROXIES = List.of("/bare", "/cached", "/wrapped");

    /** What the origin does for each path. */
    private static final Map<String, Answer> answers = new ConcurrentHashMap<>();

    private static final AtomicInteger paths = new AtomicInteger();

    private interface Answer {
        void send(MockBackend.Connection connection, String head) throws Exception;
    }

    @AutoClose
    static final Scratch files = Scratch.create();

    @AutoClose
    static final MockBackend origin = MockBackend.start(connection -> {
        String head = connection.readHead();
        answers.getOrDefault(head.split("[ ?]", -1)[1], (_, _) -> {}).send(connection, head);
    });

    @AutoClose
    static final TestServer server = TestServer.withPaths(
            "upstreams: {app: {backends: ['%s']}, admin: {backends: ['%1$s']}}".formatted(origin.url("")),
            """
            /bare:
              mruby.handler: &esi |
                require "esi.rb"
                ESI.new(H2O.next, timeout: 60, hosts: %w[upstream://app upstream://absent])
              proxy.reverse.url: ORIGIN
            /cached: {mruby.handler: *esi, cache: ON, compress: ON, proxy.reverse.url: "ORIGIN"}
            /wrapped:
              mruby.handler: |
                require "esi.rb"
                Class.new(ESI) { def call(env) = super.tap { _1[1]["x-wrapped"] = "yes" } }.new(H2O.next, timeout: 60)
              cache: ON
              proxy.reverse.url: ORIGIN
            /files: {mruby.handler: *esi, file.dir: FILES}
            /staff:
              mruby.handler: |
                acl { deny { header("cookie") != "staff" } }
              proxy.reverse.url: ORIGIN
            /alias: {redirect: {status: 307, url: /staff/, internal: YES}}
            /: {proxy.reverse.url: "ORIGIN"}
            """.replace("ORIGIN", origin.url("/")).replace("FILES", files.path().toString()));

    @EveryProtocol
    void aCachedPageAsksItsOriginOnlyForWhatIsPrivate(Protocol protocol) {
        String menu = serve(PUBLIC, "menu");
        String cart = serve((connection, head) ->
                connection.send(response("cache-control: private\r\n", head.contains("=ann") ? "ann" : "bob")));
        String page = serve(
                DECLARED + PUBLIC + "cdn-cache-control: max-age=600\r\n",
                include("/cached" + menu) + " " + include("/cached" + cart) + "x".repeat(200_000));
        for (String user : List.of("ann", "bob", "ann")) {
            Reply reply = server.get(protocol, "/cached" + page, "-b", "user=" + user, "--compressed");
            assertThat(reply.body()).isEqualTo("menu " + user + "x".repeat(200_000));
            assertThat(reply.header("cache-control")).isIn("private, max-age=0", "private, no-store");
            assertThat(reply.header("cdn-cache-control")).isNull();
        }
        assertThat(List.of(fetches(page), fetches(menu), fetches(cart))).containsExactly(1L, 1L, 3L);
    }

    @Test
    void withoutTheCacheOnlyFragmentsThatSaySoAreKept() {
        String shared = serve(PUBLIC, "a");
        String own = serve("cache-control: max-age=600\r\n", "b");
        String page = serve(HTML + PUBLIC, include("/bare" + shared) + include("/bare" + own));
        for (int i = 0; i < 2; i++)
            assertThat(server.get(HTTP1, "/bare" + page).body()).isEqualTo("ab");
        assertThat(List.of(fetches(page), fetches(shared), fetches(own))).containsExactly(2L, 1L, 2L);
    }

    @ParameterizedTest
    @FieldSource("PROXIES")
    void casesThatOthersGotWrong(String mount) {
        answers.put("/f/[%22menu%22]/", (connection, head) -> connection.send(response("", head.split(" ", -1)[1])));
        String page = serve(
                DECLARED + PUBLIC,
                include("https://shop.test/f/[%22menu%22]/?$(HTTP_COOKIE{'k'})")
                        + include("/f/[%22menu%22]/?$(QUERY_STRING{'q'})"));
        for (Protocol protocol : Protocol.values()) {
            String value = "k=" + protocol;
            assertThat(server.get(protocol, mount + page + "?q=1", "-H", "host: shop.test", "-b", value)
                            .body())
                    .isEqualTo("/f/[%22menu%22]/?" + protocol + "/f/[%22menu%22]/?1");
        }
    }

    @ParameterizedTest
    @FieldSource("PROXIES")
    void compressedPartsGiveTheSamePageEachTime(String mount) {
        String headers = HTML + PUBLIC + "content-encoding: gzip\r\n";
        String inner = serve(headers, gzip("in") + gzip("ner"));
        String outer = serve(headers, gzip("<" + include(inner) + ">"));
        String page = serve(headers, gzip("a" + include(outer)) + gzip("z"));
        for (int i = 0; i < 3; i++) {
            assertThat(server.get(HTTP1, mount + page, "--compressed").body()).isEqualTo("a<inner>z");
        }
    }

    @ParameterizedTest
    @FieldSource("PROXIES")
    void htmlWithoutMarkupLeavesUntouched(String mount) {
        String page = serve(HTML + PUBLIC + "etag: \"v\"\r\n", "<p>plain");
        for (String option : List.of("--get", "--get", "--get", "--head")) {
            Reply reply = server.get(HTTP1, mount + page, option);
            assertThat(List.of(reply.headers("etag"), reply.headers("cache-control"), reply.headers("content-length")))
                    .containsExactly(List.of("\"v\""), List.of("public, max-age=600"), List.of("8"));
        }
        assertThat(server.get(HTTP1, mount + page, "-H", "if-none-match: \"v\"").status())
                .isEqualTo(304);
    }

    @Test
    void whatIsMeantForTheCacheReachesNoClient() {
        for (String content : List.of("plain", "<esi:comment/>")) {
            Reply reply = server.get(HTTP1, "/cached" + serve(DECLARED + PUBLIC + "surrogate-key: a\r\n", content));
            assertThat(reply.headers("surrogate-control")).isEmpty();
            assertThat(reply.headers("surrogate-key")).isEmpty();
        }
    }

    @Test
    void anUpstreamIsASourceIfItIsListed() {
        String inner = serve(
                (connection, head) -> connection.send(response(PUBLIC, head.contains("secret") ? "told" : "inner")));
        String outer = serve(HTML + PUBLIC, include("." + inner));
        String tag = "<esi:include src='upstream://%s" + outer + "' onerror='continue'/>|";
        String page = serve(HTML, tag.formatted("app") + tag.formatted("admin") + tag.formatted("absent"));
        for (int i = 0; i < 2; i++) {
            assertThat(server.get(HTTP1, "/bare" + page, "-b", "sid=secret").body())
                    .isEqualTo("inner|||");
        }
        assertThat(List.of(fetches(outer), fetches(inner))).containsExactly(1L, 1L);
        server.awaitLog("upstream://admin is not among the allowed hosts");
        server.awaitLog("there is no upstream \"absent\"");
    }

    @Test
    void aTemplateFullOfMistakesDoesNotFloodTheLog() {
        assertThat(server.get(HTTP1, "/bare" + serve(HTML, "<esi:flood/>".repeat(999) + "end"))
                        .body())
                .isEqualTo("end");
        server.awaitLog("more problems of this page are not logged");
        assertThat(server.errorLog().lines().filter(line -> line.contains("esi:flood")))
                .hasSize(20);
    }

    @Test
    void aClientThatLeavesTakesItsTemplateWithIt() throws Exception {
        CountDownLatch closed = new CountDownLatch(1);
        String page = serve((connection, _) -> {
            connection.send("HTTP/1.1 200 OK\r\n" + HTML + "connection: close\r\n\r\n<esi:vars>never closed");
            connection.awaitClose();
            closed.countDown();
        });
        try (RawConnection client = RawConnection.to(server.port())) {
            client.send("GET /bare" + page + " HTTP/1.1\r\nhost: a\r\n\r\n");
            client.readHead();
            client.reset();
        }
        closed.await();
    }

    @Test
    void aSubclassStillHasItsSay() {
        assertThat(server.get(HTTP1, "/wrapped" + serve(HTML, "<esi:comment/>")).header("x-wrapped"))
                .isEqualTo("yes");
    }

    @Test
    void filesKeepTheirRangesAndPagesHaveNone() {
        files.write("part.txt", "0123456789");
        files.write("page.html", include("part.txt") + "!");
        assertThat(server.get(HTTP1, "/files/part.txt", "-r", "2-3").body()).isEqualTo("23");
        assertThat(server.get(HTTP1, "/files/part.txt", "-H", "if-match: \"other\"")
                        .status())
                .isEqualTo(412);
        assertThat(server.get(HTTP1, "/files/page.html", "-r", "2-3").body()).isEqualTo("0123456789!");
        Reply head = server.get(HTTP1, "/files/page.html", "--head");
        assertThat(head.header("etag")).isNull();
        assertThat(head.header("content-length")).isIn("11", null);
    }

    @ParameterizedTest
    @FieldSource("PROXIES")
    void aPostReachesTheOriginWithItsBody(String mount) {
        String echo = serve((connection, head) ->
                connection.send(response(HTML, new String(connection.readBody(head), ISO_8859_1) + "<esi:comment/>")));
        assertThat(server.get(HTTP1, mount + echo, "-d", "sent").body()).isEqualTo("sent");
    }

    @Test
    void anInternalRedirectIsNoWayRoundTheAccessRulesOfItsTarget() {
        String secret = serve(PUBLIC, "secret");
        String page = "/bare" + serve(HTML, "<esi:include src='/alias" + secret + "' onerror='continue'/>");
        assertThat(List.of("staff", "staff", "guest"))
                .map(user -> server.get(HTTP1, page, "-H", "cookie: " + user).body())
                .containsExactly("secret", "secret", "");
        assertThat(fetches(secret)).isOne();
    }

    @ParameterizedTest
    @FieldSource("PROXIES")
    void aPageStreamsWhileItsTemplateArrives(String mount) {
        CountDownLatch seen = new CountDownLatch(1);
        String first = include(serve("", "first")) + "<esi:rem";
        String page = serve((connection, _) -> {
            connection.send("HTTP/1.1 200 OK\r\n" + HTML + "connection: close\r\n\r\n" + first);
            seen.await();
            connection.send("ove>gone</esi:remove>last");
        });
        try (RawConnection client = RawConnection.to(server.port())) {
            client.send("GET " + mount + page + " HTTP/1.0\r\n\r\n");
            client.readHead();
            assertThat(client.readBytes(5)).asString(ISO_8859_1).isEqualTo("first");
            seen.countDown();
            assertThat(client.readToEnd()).isEqualTo("last");
        }
    }

    @Test
    void aTemplateThatBreaksOffBreaksThePage() {
        String page = serve(
                (connection, _) -> connection.send("HTTP/1.1 200 OK\r\n" + HTML + "content-length: 9\r\n\r\nhalf"));
        assertThat(server.get(HTTP1, "/bare" + page).exitCode()).isNotZero();
    }

    @Test
    void aTemplateMayBeLargerThanAnyLimit() {
        String block = "<esi:comment/>" + "x".repeat(1 << 20);
        String page = serve((connection, _) -> {
            connection.send("HTTP/1.1 200 OK\r\n" + HTML + "connection: close\r\n\r\n");
            for (int i = 0; i < 20; i++) connection.send(block);
        });
        assertThat(server.get(HTTP1, "/bare" + page).bytes().length).isEqualTo(20 << 20);
    }

    @Test
    void fragmentsThatWaitForAnotherAreCountedUntilTheClientLeaves() {
        String slow = serve((connection, _) -> connection.awaitClose());
        String page = serve(
                HTML, include(slow) + include(serve("", "x".repeat(1_000_000))).repeat(5));
        try (RawConnection client = RawConnection.to(server.port())) {
            client.send("GET /bare" + page + " HTTP/1.1\r\nhost: a\r\n\r\n");
            Await.until("five fragments to be counted", () -> heldBytes() >= 5_000_000);
            client.reset();
        }
        Await.until("the memory to be let go", () -> heldBytes() < 100_000);
    }

    private static long heldBytes() {
        return MemoryBudget.total(server.server().platform());
    }

    private static String include(String source) {
        return "<esi:include src=\"" + source + "\"/>";
    }

    private static String serve(String headers, String content) {
        return serve((connection, _) -> connection.send(response(headers, content)));
    }

    /** Returns a new path for it. */
    private static String serve(Answer answer) {
        String path = "/" + paths.incrementAndGet();
        answers.put(path, answer);
        return path;
    }

    private static String response(String headers, String content) {
        return "HTTP/1.1 200 OK\r\nconnection: close\r\n" + headers + "content-length: " + content.length() + "\r\n\r\n"
                + content;
    }

    private static long fetches(String path) {
        return origin.requests().stream()
                .filter(head -> head.startsWith("GET " + path + " "))
                .count();
    }

    private static String gzip(String text) {
        return Unchecked.get(() -> {
            var bytes = new ByteArrayOutputStream();
            try (var stream = new GZIPOutputStream(bytes)) {
                stream.write(text.getBytes(ISO_8859_1));
            }
            return bytes.toString(ISO_8859_1);
        });
    }
}
