package d2o.ruby.rack;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.EveryProtocol;
import d2o.testing.MockBackend;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SubrequestTest {
    @AutoClose
    static final MockBackend backend = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nusual");

    @AutoClose
    static final Sandbox ruby = new Sandbox("", """
            /other:
              header.set: "x-filtered: yes"
              mruby.handler: |
                ->(env) { [200, { "set-cookie" => %w[a=1 b=2], "x-a" => %w[1 2] }, ["other ", env["PATH_INFO"]]] }
            /routed:
              - mruby.handler: |
                  ->(env) { [399, { "x-fallthru-proxy-url" => $tenant, "x-fallthru-proxy-header-x-token" => "secret" }, []] }
              - mruby.handler: |
                  ->(env) { H2O.reprocess.call(env.merge("SCRIPT_NAME" => "/proxied")) }
            /proxied:
              proxy.reverse.url: USUAL
            /tiered:
              mruby.handler: |
                ->(env) { H2O.next.call(env.merge("HTTP_X_TIER" => "free")) }
              proxy.reverse.url: USUAL
            /last:
              mruby.handler: H2O.next
            /loop:
              mruby.handler: H2O.reprocess
            """.replace("USUAL", backend.url("/")));

    @EveryProtocol
    void nextRunsTheFollowingHandlersOnTheGivenEnv(Protocol protocol) {
        ruby.serve("""
                lambda do |env|
                  changes = { "HTTP_X_TIER" => "gold", "HTTP_ACCEPT" => nil, "PATH_INFO" => "/b c", "REMOTE_ADDR" => "::2", "NOTE" => 7 }
                  status, headers, body = H2O.next.call(env.merge(changes))
                  [status, headers.merge("x-seen" => body.class.name), body]
                end""");
        Reply reply = ruby.get(protocol, "/a?q", "-d", "sent");
        assertThat(reply.header("x-seen")).isEqualTo("H2O::AppInputStream");
        assertThat(reply.body())
                .contains(
                        "HTTP_X_TIER=gold",
                        "PATH_INFO=/b%20c",
                        "QUERY_STRING=q",
                        "REMOTE_ADDR=::2",
                        "NOTE=7",
                        "body=sent")
                .doesNotContain("HTTP_ACCEPT=");
    }

    @Test
    void aTaskLearnsThatItsSubrequestEndedWithTheRequest() {
        ruby.serve("""
                outcome = Queue.new
                lambda do |env|
                  case env["QUERY_STRING"]
                  when "slow" then sleep
                  when "outcome" then next [200, {}, [outcome.pop]]
                  end
                  task do
                    status, headers = H2O.reprocess.call(env.merge("QUERY_STRING" => "slow"))
                    outcome << "#{status} #{headers["client-warning"]}"
                  end
                  [204, {}, []]
                end""");
        assertThat(ruby.get(HTTP1, "").status()).isEqualTo(204);
        assertThat(ruby.get(HTTP1, "?outcome").body()).isEqualTo("503 the request has ended");
    }

    @Test
    void theBodyIsWhatIsLeftOfTheInputCutToItsLength() {
        ruby.serve("""
                lambda do |env|
                  env["rack.input"].read(1)
                  rest = H2O.next.call(env)[2].join
                  env["rack.input"].rewind
                  cut = H2O.next.call(env.merge("CONTENT_LENGTH" => "2"))[2].join
                  [200, {}, [rest[/body=.*/], " ", cut[/body=.*/]]]
                end""");
        assertThat(ruby.get(HTTP1, "", "-d", "abcd").body()).isEqualTo("body=bcd body=ab");
    }

    @Test
    void aHandlerMayReturnTheRequestItself() {
        ruby.serve("->(env) { H2O.next.request(env) }");
        assertThat(ruby.get().header("x-second")).isEqualTo("yes");
        assertThat(ruby.server().get(HTTP1, "/last").status()).isEqualTo(404);
    }

    @Test
    void reprocessStartsOverAtPathMatching() {
        ruby.serve("""
                lambda do |env|
                  calls = %%w[/x /y].map { H2O.reprocess.request(env.merge("SCRIPT_NAME" => "", "PATH_INFO" => "/other#{_1}")) }
                  [200, {}, [calls.map { |call| call.join[2].join }, calls.first.join[1]].map(&:inspect)]
                end""");
        assertThat(ruby.get().body())
                .isEqualTo("[\"other /x\", \"other /y\"]{\"set-cookie\" => [\"a=1\", \"b=2\"], \"x-a\" => \"1, 2\","
                        + " \"x-filtered\" => \"yes\", \"content-length\" => \"8\"}");
    }

    @Test
    void anUnknownHostIsFetched() {
        try (var backend = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\nremote")) {
            ruby.serve("->(env) { H2O.reprocess.call(env.merge('HTTP_HOST' => '127.0.0.1:%d')) }", backend.port());
            assertThat(ruby.get().body()).isEqualTo("remote");
        }
    }

    @Test
    void endlessReprocessingIsCutOff() {
        Reply reply = ruby.server().get(HTTP1, "/loop");
        assertThat(reply.status()).isEqualTo(502);
        assertThat(reply.body()).isEqualTo("too many internal delegations");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            "QUERY_STRING" => nil   | missing required environment key: QUERY_STRING (RuntimeError)
            "REQUEST_METHOD" => ""  | REQUEST_METHOD is empty
            "PATH_INFO" => "x"      | PATH_INFO must start with "/"
            "SCRIPT_NAME" => "/b"   | can't modify
            "HTTP_HOST" => "a b"    | (ArgumentError)
            """)
    void aBrokenEnvIsNamed(String change, String message) {
        ruby.serve("->(env) { H2O.next.call(env.merge(%s)) }", change);
        assertThat(ruby.get().status()).isEqualTo(500);
        assertThat(ruby.log()).contains(message);
    }

    @Test
    void aScriptChoosesTheBackendAndItsHeadersButAClientCannot() {
        String ok = "HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n";
        try (var usual = MockBackend.answering(ok);
                var chosen = MockBackend.answering(ok);
                var server = TestServer.withPaths("""
                        /:
                          mruby.handler: |
                            lambda do |env|
                              next [399, {}, []] unless env["QUERY_STRING"] == "routed"
                              [399, { "x-fallthru-proxy-url" => "%s", "x-fallthru-proxy-header-x-tenant" => "7", "x-kept" => "1" }, []]
                            end
                          proxy.reverse.url: %s
                        """.formatted(chosen.url("/base/"), usual.url("/")))) {
            Reply routed = server.get(HTTP1, "/a?routed", "-H", "x-tenant: forged");
            assertThat(routed.header("x-kept")).isEqualTo("1");
            assertThat(routed.header("x-fallthru-proxy-url")).isNull();
            assertThat(chosen.requests())
                    .singleElement()
                    .asString()
                    .startsWith("GET /base/a?routed ")
                    .contains("x-tenant: 7")
                    .doesNotContain("forged");
            server.get(HTTP1, "/", "-H", "x-fallthru-proxy-url: " + chosen.url("/"));
            assertThat(usual.requests()).hasSize(1);
            assertThat(chosen.requests()).hasSize(1);
        }
    }

    @Test
    void whatAScriptAskedOfOneProxyDoesNotReachThatOfAnotherPath() {
        try (var tenant = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\ntenant")) {
            ruby.eval("$tenant = '%s'", tenant.url("/"));
            assertThat(ruby.server().get(HTTP1, "/routed").body()).isEqualTo("usual");
            assertThat(backend.requests().getLast()).doesNotContain("secret");
        }
    }

    @Test
    void aClientsConnectionHeaderRemovesItsOwnFieldsButNotAScripts() {
        ruby.serve("""
                lambda do |env|
                  headers = env.select { |key, _| key.start_with?("HTTP_") }.merge("HTTP_X_TIER" => "free")
                  http_request("%s", headers:).join
                end""", backend.url("/"));
        for (String path : new String[] {"/app", "/tiered"}) {
            Reply reply = ruby.server()
                    .get(HTTP1, path, "-H", "connection: x-tier, x-hop", "-H", "x-tier: free", "-H", "x-hop: 1");
            assertThat(reply.body()).isEqualTo("usual");
            assertThat(backend.requests().getLast()).contains("x-tier: free").doesNotContain("x-hop");
        }
    }

    @Test
    void aLongRequestDoesNotKeepItsFinishedSubrequests() {
        ruby.serve("""
                require "java"
                $inputs = []
                $waiting = false
                lambda do |env|
                  if env["INNER"]
                    $inputs << java.lang.ref.WeakReference.new(env["rack.input"])
                    next [200, {}, ["inner"]]
                  end
                  20.times { H2O.reprocess.call(env.merge("INNER" => "1"))[2].join }
                  $waiting = true
                  sleep
                end""");
        try (RawConnection _ = ruby.open()) {
            ruby.await("$waiting");
            ruby.await("java.lang.System.gc; $inputs.count(&:get) < 5");
        }
    }

    @EveryProtocol
    void anUploadReachesACallThatTheHandlerDoesNotWaitFor(Protocol protocol) {
        ruby.serve("""
                $mirrored = nil
                lambda do |env|
                  if env["PATH_INFO"] == "/mirror"
                    $mirrored = env["rack.input"].read.size
                  else
                    http_request("%s", method: "POST", body: env["rack.input"])
                  end
                  [202, {}, []]
                end""", ruby.server().url(HTTP1, "/app/mirror"));
        assertThat(ruby.get(protocol, "", "-d", "a".repeat(100_000)).status()).isEqualTo(202);
        ruby.await("$mirrored == 100_000");
    }
}
