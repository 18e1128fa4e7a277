package d2o.filter.uniqueid;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Files;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class UniqueIdTest {
    private static final String HEADER = "x-request-id";

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final MockBackend BACKEND = MockBackend.answering(
            "HTTP/1.1 200 OK\r\ncache-control: max-age=600\r\nx-request-id: echo\r\ncontent-length: 0\r\n\r\n");

    @AutoClose
    private static final TestServer SERVER =
            TestServer.withPaths("""
            unique-id: ON
            trusted-proxies: [127.0.0.2]
            access-log: {path: "%s", format: "%%{unique-id}x %%{path-key}x %%{handler}x %%{proxy.backend}x %%{proxy.tries}x"}
            """.formatted(FOLDER.resolve("access.log")), """
            /proxy: {proxy.reverse.url: "%s"}
            /cached: {cache: ON, proxy.reverse.url: "%1$s"}
            /inward: {unique-id: {header: X-Correlation-Id, client: OFF}, proxy.reverse.url: "%1$s"}
            /off: {unique-id: OFF, proxy.reverse.url: "%1$s"}
            /files: {file.dir: conf/www}
            /moved: {redirect: {url: /files/, status: 302, internal: YES}}
            /ruby:
              mruby.handler: '->(env) { H2O.next.call(env).tap { _1[1]["x-outer"] = env["h2o.unique_id"] } }'
              ruby.handler: '->(env) { env["rack.errors"].puts("one\\ntwo"); [200, {}, [env["h2o.unique_id"]]] }'
            """.formatted(BACKEND.url("/")));

    private static String logged(Reply reply) throws Exception {
        String id = reply.header(HEADER) + " ";
        var log = FOLDER.resolve("access.log");
        Await.until("the line of " + id, () -> Files.readString(log).contains(id));
        return Files.readAllLines(log).stream()
                .filter(line -> line.startsWith(id))
                .findFirst()
                .orElseThrow()
                .substring(id.length());
    }

    @EveryProtocol
    void theClientTheBackendAndTheLogGetTheSameNewId(Protocol protocol) throws Exception {
        Reply reply = SERVER.get(protocol, "/proxy/a", "-H", HEADER + ": forged");
        assertThat(reply.headers(HEADER)).singleElement().asString().matches("[0-9a-f]{32}");
        assertThat(BACKEND.requests().getLast())
                .contains(HEADER + ": " + reply.header(HEADER))
                .doesNotContain("forged");
        assertThat(logged(reply)).matches("/proxy proxy.reverse.url " + BACKEND.url("") + "/? 1");
        assertThat(SERVER.get(protocol, "/proxy/a").header(HEADER)).isNotEqualTo(reply.header(HEADER));
    }

    @Test
    void aClientCannotKeepItFromTheBackend() {
        Reply reply = SERVER.get(HTTP1, "/proxy/a", "-H", "connection: X-Request-Id");
        assertThat(BACKEND.requests().getLast()).contains(HEADER + ": " + reply.header(HEADER));
    }

    @Test
    void aTrustedProxysIdIsKeptIfItIsPlain() {
        assertThat(SERVER.get(HTTP1, "/proxy/a", "--interface", "127.0.0.2", "-H", HEADER + ": lb-7")
                        .header(HEADER))
                .isEqualTo("lb-7");
        assertThat(SERVER.get(HTTP1, "/proxy/a", "--interface", "127.0.0.2", "-H", HEADER + ": a \"b")
                        .header(HEADER))
                .hasSize(32);
    }

    @Test
    void scriptsSubrequestsAndTheErrorLogShareIt() throws Exception {
        Reply reply = SERVER.get(HTTP1, "/ruby");
        assertThat(reply.body()).isEqualTo(reply.header(HEADER)).isEqualTo(reply.header("x-outer"));
        assertThat(SERVER.errorLog()).contains("/ruby: one [" + reply.body() + "]\n");
        assertThat(logged(reply)).isEqualTo("/ruby mruby.handler - -");
    }

    @Test
    void itDoesNotDefeatTheCache() {
        String first = SERVER.get(HTTP1, "/cached/a").header(HEADER);
        Reply second = SERVER.get(HTTP1, "/cached/a");
        assertThat(second.header("cache-status")).contains("hit");
        assertThat(second.header(HEADER)).hasSize(32).isNotEqualTo(first);
    }

    @Test
    void goesOnlyWhereTheConfigAsks() {
        assertThat(SERVER.get(HTTP1, "/inward").header("x-correlation-id")).isNull();
        assertThat(BACKEND.requests().getLast()).containsPattern("x-correlation-id: \\w{32}");
        assertThat(SERVER.get(HTTP1, "/off").header(HEADER)).isEqualTo("echo");
        assertThat(BACKEND.requests().getLast()).doesNotContain(HEADER);
    }

    @Test
    void theLogNamesThePathThatMatchedAndTheHandlerThatAnswered() throws Exception {
        assertThat(logged(SERVER.get(HTTP1, "/moved/index.html"))).isEqualTo("/moved file.dir - -");
        assertThat(logged(SERVER.get(HTTP1, "/files/missing"))).isEqualTo("/files - - -");
        assertThat(logged(SERVER.get(HTTP1, "/nowhere"))).isEqualTo("- - - -");
    }
}
