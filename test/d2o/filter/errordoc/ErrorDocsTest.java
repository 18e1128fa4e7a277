package d2o.filter.errordoc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class ErrorDocsTest {
    private static final Scratch FILES = Scratch.create();
    private static MockBackend failing;
    private static MockBackend pages;
    private static TestServer server;

    @BeforeAll
    static void start() {
        FILES.write("404.html", "<p>gone");
        FILES.write("500.txt", "sorry");
        failing = MockBackend.answering("HTTP/1.0 503 Busy\r\nretry-after: 7\r\ncontent-type: a/b\r\n"
                + "content-encoding: gzip\r\netag: \"x\"\r\nset-cookie: own=1\r\n\r\nbusy");
        pages = MockBackend.answering("HTTP/1.0 200 OK\r\ncontent-type: text/x-page\r\ncontent-language: fr\r\n"
                + "set-cookie: page=1\r\nx-page: 1\r\n\r\nremote");
        server = TestServer.withPaths(
                "error-doc: [{status: 404, url: /files/404.html}, {status: [500, 503], url: /files/500.txt}]",
                """
                /files: {file.dir: DIR}
                /busy: {proxy.reverse.url: "FAILING"}
                /remote: {proxy.reverse.url: "FAILING", error-doc: {status: 503, url: "PAGES"}}
                /away: {redirect: {status: 302, url: "FAILING", internal: YES}}
                /lost: {proxy.reverse.url: "FAILING", error-doc: {status: 503, url: /files/none}}
                """.replace("DIR", FILES.path().toString())
                        .replace("FAILING", failing.url("/"))
                        .replace("PAGES", pages.url("/page")));
    }

    @AfterAll
    static void stop() {
        server.close();
        failing.close();
        pages.close();
        FILES.close();
    }

    @EveryProtocol
    void keepsTheStatusAndTakesTheContent(Protocol protocol) {
        Reply reply = server.get(protocol, "/unmatched", "-d", "posted", "-r", "0-1");
        assertThat(reply.status()).isEqualTo(404);
        assertThat(reply.body()).isEqualTo("<p>gone");
        assertThat(reply.headers("content-type")).containsExactly("text/html");
        assertThat(reply.header("etag")).isNull();

        Reply head = server.get(protocol, "/files/none", "-I");
        assertThat(head.status()).isEqualTo(404);
        assertThat(head.header("content-length")).isEqualTo("7");
    }

    @EveryProtocol
    void dropsOnlyTheHeadersThatDescribeTheOldContent(Protocol protocol) {
        Reply reply = server.get(protocol, "/busy");
        assertThat(reply.body()).isEqualTo("sorry");
        assertThat(reply.header("retry-after")).isEqualTo("7");
        assertThat(reply.header("content-encoding")).isNull();
        assertThat(reply.header("etag")).isNull();
    }

    @EveryProtocol
    void fetchesFromAnotherServerWithoutTheClientsHeaders(Protocol protocol) {
        Reply reply = server.get(protocol, "/remote", "-H", "Cookie: secret=1");
        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.body()).isEqualTo("remote");
        assertThat(reply.header("content-language")).isEqualTo("fr");
        assertThat(reply.headers("set-cookie")).containsExactly("own=1", "page=1");
        assertThat(reply.header("x-page")).isNull();
        assertThat(pages.requests().getLast()).startsWith("GET /page ").doesNotContain("secret");
    }

    @Test
    void findsItsOwnPathAfterARedirectToAnotherServer() {
        assertThat(server.get(Protocol.HTTP1, "/away").body()).isEqualTo("sorry");
    }

    @Test
    void runsOnceAndReportsAMissingDocument() {
        Reply reply = server.get(Protocol.HTTP1, "/lost");
        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.body()).isEqualTo("not found");
        server.awaitLog("the error-doc /files/none answered 404");
    }

    @Test
    void refusesAListOfStatusesThatIsEmptyOrRepeatsOne() {
        assertThatThrownBy(() -> TestServer.withPaths("/: {error-doc: {status: [], url: /a}}"))
                .hasMessageContaining("error-doc: \"status\" must list at least one status");
        assertThatThrownBy(() -> TestServer.withPaths("/: {error-doc: {status: [404, 500, 404], url: /a}}"))
                .hasMessageContaining("error-doc: status 404 is listed twice");
    }
}
