package d2o.ruby.runtime;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import d2o.config.ConfigError;
import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class LoadingTest {
    private static final String HEAD =
            "listen: {host: 127.0.0.1, port: 0}\nnum-threads: 1\nhosts:\n  a:\n    paths:\n      /:\n";

    private static String errorOf(String directive) {
        return catchThrowableOfType(
                        ConfigError.class,
                        () -> TestServer.withConfig(HEAD + directive.indent(8)).close())
                .report();
    }

    @Test
    void aSyntaxErrorPointsIntoTheYaml() {
        assertThat(errorOf("mruby.handler: |\n  x = 1\n  lambda { |env| ) }\n"))
                .startsWith("test.conf:9:1: ruby compile error: syntax error")
                .contains("    9 | lambda { |env| ) }");
    }

    @Test
    void anExceptionPointsAtItsLineInTheHandlersFile() {
        try (Scratch folder = Scratch.create()) {
            Path file = folder.write("app.rb", "# first\n  require 'no_such_library'\n");
            assertThat(errorOf("mruby.handler-file: " + file)).isEqualTo("""
                    %s:2:3: cannot load such file -- no_such_library (LoadError)
                        2 |   require 'no_such_library'
                          |   ^^^^^^^^^^^^^^^^^^^^^^^^^
                      included from test.conf:7""".formatted(file));
        }
    }

    @Test
    void aValueThatIsNoAppAndAMissingFileAreNamed() {
        assertThat(errorOf("mruby.handler: '[200, {}, []]'")).contains("test.conf:7:", "app is not callable");
        assertThat(errorOf("mruby.handler-file: nowhere.rb")).contains("test.conf:7:", "nowhere.rb: No such file");
    }

    @Test
    void theCommandLineShowsRubyErrorsWithoutAStackTrace() {
        try (Scratch folder = Scratch.create()) {
            Path config = folder.write(
                    "h2o.conf",
                    HEAD
                            + "        mruby.handler: |\n          lambda do |env|\n            [200, {, []]\n          end\n");
            Programs.Result result = Launcher.run("-t", "-c", config.toString());
            assertThat(result.exitCode()).isEqualTo(78);
            assertThat(result.stderr())
                    .contains(config + ":9:13: ruby compile error", "    9 |             [200, {, []]")
                    .doesNotContain("\tat ");
        }
    }

    @Test
    void handlersOfOneLoopShareAllButTheirLocalsAndMayWaitWhileLoading() {
        try (var backend = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 7\r\n\r\nfetched");
                Scratch folder = Scratch.create()) {
            Path saved = folder.write(
                    "saved.rb", "\uFEFF# as Notepad saves it\r\n\r\n->(env) { [200, {}, [__FILE__, __LINE__]] }");
            try (var server = TestServer.withPaths("num-threads: 2", """
                    /first:
                      mruby.handler: |
                        FETCHED = http_request("%s").join[2].join
                        local = 1
                        @shared = $shared = "shared"
                        def helper = "helper"
                        class Guarded; private def secret = "secret"; end
                        ->(env) { [200, {}, [__FILE__]] }
                    /second:
                      ruby.handler: |
                        seen = [FETCHED, defined?(local), @shared, $shared, 1.helper, Guarded.new.secret]
                        proc { [200, {}, [seen.join(" ")]] }
                    /saved:
                      ruby.handler-file: %s
                    """.formatted(backend.url("/"), saved))) {
                assertThat(backend.requests()).hasSize(2);
                assertThat(server.get(HTTP1, "/first").body()).isEqualTo("test.conf");
                assertThat(server.get(HTTP1, "/second").body()).isEqualTo("fetched  shared shared helper secret");
                assertThat(server.get(HTTP1, "/saved").body()).isEqualTo(saved + "3");
            }
        }
    }

    @Test
    void whatMrubyHasBuiltInNeedsNoRequireAndTheRestIsLeftToScripts() {
        try (Sandbox ruby = new Sandbox()) {
            assertThat(ruby.eval("%w[URI Base64 Logger Gem].select { Object.const_defined?(_1) }"))
                    .isEqualTo("[]");
            assertThat(ruby.eval("{ a: [1] }.to_json + JSON.stringify(JSON.parse('[null]'))"))
                    .isEqualTo("{\"a\":[1]}[null]");
            assertThat(ruby.eval(
                            "%i[MD5 SHA1 SHA256 SHA384 SHA512 RMD160].map { Digest.const_get(_1).digest('').size }"))
                    .isEqualTo("[16, 20, 32, 48, 64, 20]");
            // RFC 4231, test case 2.
            assertThat(ruby.eval("Digest::HMAC.hexdigest('what do ya want for nothing?', 'Jefe', Digest::SHA256)"))
                    .isEqualTo("5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
            assertThat(ruby.eval(
                            "[1.is_a?(Fixnum), OnigRegexp.new('a').match?('a'), TCPSocket.name, ''.tap { _1 << 'x' }]"))
                    .isEqualTo("[true, true, \"TCPSocket\", \"x\"]");
            assertThat(ruby.eval("[File.exists?('.'), Dir.exists?('.'), FileTest.exists?('absent')]"))
                    .isEqualTo("[true, true, false]");
            assertThat(ruby.eval("require \"#{$H2O_ROOT}/share/h2o/mruby/htpasswd.rb\"; require 'htpasswd'"))
                    .isEqualTo("false");
            assertThat(ruby.server().errorLog()).doesNotContain("in request");
        }
    }

    @Test
    void closingEndsEveryFiberSoTheRuntimeCanBeCollected() {
        try (Sandbox ruby = new Sandbox()) {
            ruby.eval("""
                    require "jruby"
                    task { sleep }
                    $half_read = (1..).each.lazy.map { _1 }.tap(&:next)
                    java.lang.System.properties.put("d2o.test.runtime", java.lang.ref.WeakReference.new(JRuby.runtime))
                    """);
        }
        var runtime = (java.lang.ref.Reference<?>) System.getProperties().remove("d2o.test.runtime");
        Await.until("the runtime to be collected", () -> {
            System.gc();
            return runtime.get() == null;
        });
    }

    @Test
    void withoutAddOpensFibersStillTakeTurns() {
        try (Scratch folder = Scratch.create()) {
            int port = Programs.freePort();
            Path config = folder.write("h2o.conf", HEAD.replace("port: 0", "port: " + port) + """
                    mruby.handler: |
                      mutex = Mutex.new
                      inside = 0
                      lambda do |env|
                        mutex.synchronize { sleep 0.001 }
                        inside += 1
                        2000.times { raise "overlap" if inside > 1 }
                        inside -= 1
                        [200, {}, ["a", "b"].each]
                      end
                    """.indent(8));
            String java =
                    Path.of(System.getProperty("java.home"), "bin", "java").toString();
            try (var server = Programs.start(
                    java,
                    "-XX:TieredStopAtLevel=1",
                    // Not for Ruby: the command line needs these to give up root.
                    "--add-opens=java.base/java.io=ALL-UNNAMED",
                    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
                    "-cp",
                    System.getProperty("java.class.path"),
                    "d2o.cli.Main",
                    "-c",
                    config.toString())) {
                server.awaitOutput("is ready");
                assertThat(Programs.run("h2load", "-n200", "-c2", "-m10", "http://127.0.0.1:" + port)
                                .orFail())
                        .contains("200 2xx");
                assertThat(server.output()).containsOnlyOnce("--add-opens java.base/java.lang=ALL-UNNAMED");
            }
        }
    }
}
