package d2o.handler.esi;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.Example;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** ESI through real sockets. The language and the cache's rules are in {@code spec/}. */
class EsiTest {
    @AutoClose
    static final Sandbox ruby = new Sandbox();

    private static void serve(String template, MockBackend fragments) {
        ruby.serve("""
                require "esi.rb"
                ESI.new(->(_) { [200, { "content-type" => "text/html" }, ['%s']] }, hosts: ["127.0.0.1:%d"], timeout: 60)
                """, template.replace("BACKEND", fragments.url("")), fragments.port());
    }

    @Test
    void theExampleAppliesAccessRulesEvenToCachedFragments() {
        try (TestServer server = Example.start("esi")) {
            String staff = server.get(HTTP1, "/", "-u", "guest:heavy water")
                    .body()
                    .replaceAll("(?s).*(For staff[^<]*).*", "$1");
            assertThat(staff).startsWith("For staff, as of");
            assertThat(server.get(Protocol.H2C, "/", "-u", "guest:heavy water").body())
                    .contains(staff);
            Reply stranger = server.get(HTTP1, "/?name=%3Cyou%3E", "-H", "Range: bytes=0-9");
            assertThat(stranger.body())
                    .contains("Hello, &lt;you&gt;", "Staff see more")
                    .doesNotContain("For staff", "esi:", "not assembled");
            assertThat(stranger.header("etag")).isNull();
            server.get(HTTP1, "/purge", "-X", "POST");
            assertThat(server.get(HTTP1, "/", "-u", "guest:heavy water").body())
                    .contains("For staff")
                    .doesNotContain(staff);
        }
    }

    @EveryProtocol
    void fiveIncludesAreUnderWayAtOnceAndArriveInDocumentOrder(Protocol protocol) {
        CountDownLatch arrived = new CountDownLatch(5);
        try (var fragments = MockBackend.start(connection -> {
            char number = connection.readHead().charAt("GET /".length());
            arrived.countDown();
            arrived.await();
            connection.send("HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n" + number);
        })) {
            serve("12345".replaceAll(".", "<esi:include src=\"BACKEND/$0\"/>"), fragments);
            assertThat(ruby.get(protocol, "").body()).isEqualTo("12345");
        }
    }

    @EveryProtocol
    void aFragmentThatClosesMidwayIsLoggedAndBreaksThePage(Protocol protocol) {
        try (var fragments = MockBackend.start(connection -> {
            connection.readHead();
            connection.send("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nhalf");
        })) {
            serve("head<esi:include src=\"BACKEND/\"/>tail", fragments);
            Reply reply = ruby.get(protocol, "");
            assertThat(reply.exitCode()).isNotZero();
            assertThat(reply.body()).doesNotContain("half", "tail");
            assertThat(ruby.log()).contains("cannot include \"" + fragments.url("/"), "broke off");
        }
    }

    @Test
    void aClientThatLeavesTakesItsIncludesWithIt() throws Exception {
        CountDownLatch closed = new CountDownLatch(2);
        try (var fragments = MockBackend.silent(closed)) {
            serve("head<esi:include src=\"BACKEND/1\" alt=\"BACKEND/3\"/><esi:include src=\"BACKEND/2\"/>", fragments);
            try (RawConnection client = ruby.open()) {
                client.readHead();
                Await.until("both includes", () -> fragments.requests().size() == 2);
            }
            closed.await();
            ruby.awaitIdle();
            assertThat(fragments.requests()).hasSize(2);
            assertThat(ruby.log()).isEmpty();
        }
    }

    @Test
    void aCopyIsServedOnlyToThoseWhoseRequestIsRewrittenAlike() {
        String head = "HTTP/1.1 200 OK\r\ncache-control: s-maxage=600\r\nvary: x-user\r\nconnection: close\r\n";
        try (var backend = MockBackend.start(connection -> {
                    String user = connection.readHead().contains("=ann") ? "ann" : "bob";
                    connection.send(head + "content-length: 3\r\n\r\n" + user);
                });
                var server = TestServer.withPaths("""
                        /page:
                          mruby.handler: |
                            require "esi.rb"
                            ESI.new(->(env) { [200, { "content-type" => "text/html" }, ["<esi:include src='/#{env["QUERY_STRING"]}'/>"]] })
                        /header:
                          mruby.handler: |
                            ->(env) { [399, { "x-fallthru-proxy-header-x-user" => env["HTTP_COOKIE"] }, []] }
                          proxy.reverse.url: BACKEND
                        /backend:
                          mruby.handler: |
                            ->(env) { [399, { "x-fallthru-proxy-url" => "BACKEND#{env["HTTP_COOKIE"]}" }, []] }
                          proxy.reverse.url: BACKEND
                        /path:
                          mruby.handler: |
                            ->(env) { H2O.next.call(env.merge("PATH_INFO" => "/#{env["HTTP_COOKIE"]}")) }
                          proxy.reverse.url: BACKEND
                        """.replace("BACKEND", backend.url("/")))) {
            for (String rewritten : new String[] {"header", "backend", "path"}) {
                for (String user : new String[] {"ann", "ann", "bob"}) {
                    assertThat(server.get(HTTP1, "/page?" + rewritten, "-b", "user=" + user)
                                    .body())
                            .as(rewritten)
                            .isEqualTo(user);
                }
            }
            assertThat(backend.requests()).hasSize(6);
        }
    }
}
