package d2o.upstream;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Example;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UpstreamScriptTest {
    @AutoClose
    private static final NamedBackend A = new NamedBackend("a");

    @AutoClose
    private static final NamedBackend B = new NamedBackend("b");

    @AutoClose
    private static final NamedBackend C = new NamedBackend("c");

    private static final String GLOBAL = """
            num-threads: 2
            upstreams:
              app: ["http://127.0.0.1:%d", "%s/v1", "%s/v1"]
              found: {backends: [], health: {path: /up, interval: 0.02, timeout: 60}}
              other: []
            """.formatted(Programs.freePort(), A.url(), B.url());

    private static final String PATHS = """
            /eval:
              mruby.handler: |
                lambda do |env|
                  [200, {}, [eval(env["rack.input"].read).to_s]]
                rescue ArgumentError => e
                  [400, {}, [e.message]]
                end
            /steered:
              mruby.handler: |
                ->(env) { [399, { "x-fallthru-proxy-url" => env["HTTP_X_URL"], "x-fallthru-proxy-hash-key" => env["HTTP_X_KEY"] }.compact, []] }
              proxy.reverse.url: upstream://app
            /found: {proxy.reverse.url: "upstream://found"}
            """;

    @AutoClose
    private static final TestServer SERVER = TestServer.withPaths(GLOBAL, PATHS);

    @Test
    void httpRequestReachesALiveBackendOfAnUpstream() {
        assertThat(
                        eval(
                                "Array.new(4) { http_request('upstream://app/x/../../y?q', method: 'POST', body: 'hi').join[2].join }.sort.join"))
                .isEqualTo("aabb");
        assertThat(A.received.getLast().head())
                .startsWith("POST /v1/y?q HTTP/1.1\r\nhost: " + A.url().substring("http://".length()));
        assertThat(A.received.getLast().body()).asString().isEqualTo("hi");
        eval("Array.new(2) { http_request('upstream://app', authority: 'site.test').join }");
        assertThat(A.received.getLast().head()).startsWith("GET /v1/ HTTP/1.1\r\nhost: site.test");
        assertThat(eval("http_request('upstream://other/').join[1]['client-warning']"))
                .isEqualTo("no healthy backend");
    }

    @Test
    void aScriptsKeyTiesProxiedAndFetchedRequestsToTheSameBackend() {
        String fetched = eval("Array.new(24) { |i| http_request('upstream://app/', hash_key: i).join[2].join }.join");
        assertThat(fetched).contains("a", "b");
        try (var client = RawConnection.to(SERVER.port())) {
            for (int key = 0; key < 24; key++) {
                client.send("GET /steered HTTP/1.1\r\nhost: a\r\nx-key: " + key + "\r\n\r\n");
                assertThat(client.readReply().body()).isEqualTo(fetched.substring(key, key + 1));
            }
        }
    }

    @Test
    void a399MayNameAnUpstream() {
        Reply reply = SERVER.get(HTTP1, "/steered/cart", "-H", "x-url: upstream://app/shop");
        assertThat((reply.body().equals("a") ? A : B).received.getLast().head()).startsWith("GET /v1/shop/cart ");
        assertThat(SERVER.get(HTTP1, "/steered", "-H", "x-url: upstream://absent")
                        .status())
                .isEqualTo(500);
        SERVER.awaitLog("x-fallthru-proxy-url: there is no upstream \"absent\"");
    }

    @Test
    void backendsThatAScriptSetsAreProbedKeepTheirStateAndLastUntilTheConfigsListChanges() {
        assertThat(SERVER.get(HTTP1, "/found").status()).isEqualTo(503);
        C.probeStatus = 500;
        eval("H2O::Upstream[:found].backends = ['%s', {'url' => '%s', 'weight' => 2}]".formatted(B.url(), C.url()));
        String states =
                "H2O::Upstream['found'].backends.map { |each| [each.state, each.weight, each.requests].join(':') }.join(' ')";
        Await.until("the probe", () -> eval(states).equals("up:1:0 down:2:0"));
        assertThat(SERVER.get(HTTP1, "/found").body()).isEqualTo("b");

        eval("pool = H2O::Upstream[:found]; pool.backends = pool.backends.reverse + [{url: '%s', backup: true}]"
                .formatted(A.url()));
        assertThat(eval(states)).isEqualTo("down:2:0 up:1:1 up:1:0");
        SERVER.reloadWithPaths(GLOBAL, PATHS);
        assertThat(eval(states)).isEqualTo("down:2:0 up:1:1 up:1:0");
        SERVER.reloadWithPaths(GLOBAL.replace("backends: []", "backends: ['" + A.url() + "']"), PATHS);
        assertThat(SERVER.get(HTTP1, "/found").body()).isEqualTo("a");
        assertThat(eval("H2O::Upstream.names")).isEqualTo("[\"app\", \"found\", \"other\"]");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            H2O::Upstream[:ap]                                             | did you mean "app"?
            http_request("upstream://absent/")                             | there is no upstream "absent"
            http_request("upstream://app:80/")                             | with no port
            http_request("upstream://app/a b")                             | must be escaped
            H2O::Upstream[:app].backends = nil                             | expected an Array
            H2O::Upstream[:app].backends = ["http://a", "a:80"]            | must start with http://
            H2O::Upstream[:app].backends = [nil]                           | url must be a String
            H2O::Upstream[:app].backends = [{url: "http://a", weight: 0}]  | from 1 to 256
            H2O::Upstream[:app].backends = [{url: "http://a", wait: 1}]    | unknown option :wait
            H2O::Upstream[:app].backends = ["http://a"] * 1025             | from 0 to 1024
            """)
    void aBadArgumentNamesItsCauseAndChangesNothing(String code, String message) {
        assertThat(eval(code)).contains(message);
        assertThat(eval("H2O::Upstream[:app].backends.size")).isEqualTo("3");
    }

    @Test
    void theExampleFallsBackOnItsBackupAndSaysSo() {
        try (var backup = new NamedBackend("backup");
                var server = Example.named("upstreams")
                        .replacing("http://127.0.0.1:9001", "http://127.0.0.1:" + Programs.freePort())
                        .replacing("http://127.0.0.1:9002", "http://127.0.0.1:" + Programs.freePort())
                        .replacing("http://127.0.0.1:9003", backup.url())
                        .start()) {
            assertThat(server.get(HTTP1, "/", "-d", "payment").body()).isEqualTo("backup");
            Await.until("the probes", () -> server.get(HTTP1, "/ready").body().matches("(\\S+ down\\n){2}\\S+ up\\n"));
        }
    }

    private static String eval(String code) {
        return SERVER.get(HTTP1, "/eval", "--data-binary", code).body();
    }
}
