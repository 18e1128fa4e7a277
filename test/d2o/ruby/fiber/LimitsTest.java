package d2o.ruby.fiber;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Files;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LimitsTest {
    @AutoClose
    static final Sandbox ruby = new Sandbox("", """
            /file: {file.file: pom.xml}
            /brief:
              ruby.timeout: 0.3
              mruby.handler: "->(env) { $app.call(env) }"
            """);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "loop {}",
                "i = 0; i += 1 while true",
                "begin; loop {}; rescue Exception; retry; end",
                "begin; loop {}; ensure; loop {}; end",
                "begin; loop {}; rescue Exception; [200, {}, []]; end",
                "begin; loop {}; rescue Exception; sleep; end",
                "Fiber.new { loop {} }.resume",
                "fib = ->(n) { n < 2 ? n : fib[n - 1] + fib[n - 2] }; fib[99]",
                "(1 << 60).times {}",
                "numbers = (1..).each; loop { numbers.next }",
                "('a' * 60 + 'b').match?(/^(a|aa)*\\1$/)"
            })
    void aHandlerThatComputesForTooLongIsStopped(String code) {
        ruby.serve("->(env) { %s }", code);
        assertThat(ruby.server().get(HTTP1, "/brief").status()).isEqualTo(503);
        ruby.awaitIdle();
        assertThat(ruby.log())
                .contains("test.rb:1")
                .containsOnlyOnce("stopped after computing for 0.3 s without a wait");
    }

    @EveryProtocol
    void requestsThatQueueBehindAnEndlessLoopAreServedAfterIt(Protocol protocol) {
        try (Scratch folder = Scratch.create()) {
            ruby.serve("->(env) { File.write('%s', ''); loop {} }", folder.resolve("looping"));
            var endless = ruby.server().getAsync(protocol, "/brief");
            Await.until("the loop", () -> Files.exists(folder.resolve("looping")));
            assertThat(ruby.server().get(protocol, "/file").status()).isEqualTo(200);
            assertThat(ruby.eval("1 + 1")).isEqualTo("2");
            assertThat(endless.join().status()).isEqualTo(503);
        }
    }

    @Test
    void waitingDoesNotCountTowardsTheTimeout() {
        ruby.serve("->(env) { sleep 0.7; [200, {}, []] }");
        ruby.eval("sleep 0.001");
        assertThat(ruby.server().get(HTTP1, "/brief").status()).isEqualTo(200);
    }

    @Test
    void aCallThatHoldsTheLoopIsReportedWithItsLine() {
        ruby.serve("->(env) {\n nil until File.exist?(env['HTTP_FLAG']); [200, {}, []] }");
        try (Scratch folder = Scratch.create()) {
            var reply = ruby.server().getAsync(HTTP1, "/app", "-H", "flag: " + folder.resolve("flag"));
            Await.until("the report", () -> ruby.log().contains("has held its runtime"));
            folder.write("flag", "");
            assertThat(reply.join().status()).isEqualTo(200);
        }
        assertThat(ruby.log()).startsWith("test.rb:2").contains("GET 127.0.0.1");
    }

    @Test
    void otherLoopsServeWhileOneIsHeld() {
        try (Scratch folder = Scratch.create();
                TestServer server =
                        TestServer.withPaths("num-threads: 2\nruby.timeout: 120", """
                        /:
                          mruby.handler: |
                            lambda do |env|
                              File.write("%1$s/#{env["QUERY_STRING"]}", "")
                              nil until File.exist?("%1$s/second")
                              [200, {}, []]
                            end
                        """.formatted(folder.path()))) {
            var held = server.getAsync(HTTP1, "/?first");
            Await.until("the first request", () -> Files.exists(folder.resolve("first")));
            assertThat(server.get(HTTP1, "/?second").status()).isEqualTo(200);
            assertThat(held.join().status()).isEqualTo(200);
        }
    }

    @Test
    void pastTheFiberLimitRequestsQueueAndThenGet503() {
        try (Scratch folder = Scratch.create();
                TestServer server = TestServer.withPaths("ruby.max-fibers: 1", """
                        /:
                          mruby.handler: |
                            lambda do |env|
                              task {} if env["QUERY_STRING"] == "task"
                              File.write("%1$s/busy", "")
                              sleep 0.01 until File.exist?("%1$s/go")
                              [200, {}, []]
                            end
                        """.formatted(folder.path()))) {
            var first = server.getAsync(HTTP1, "/");
            Await.until("the first request", () -> Files.exists(folder.resolve("busy")));
            assertThat(server.get(HTTP1, "/").status()).isEqualTo(503);
            assertThat(server.errorLog()).contains("ruby.max-fibers");
            folder.write("go", "");
            assertThat(first.join().status()).isEqualTo(200);
            assertThat(Programs.run("h2load", "-n20", "-m20", server.url(H2C, "/"))
                            .orFail())
                    .contains("20 2xx");
            assertThat(server.get(HTTP1, "/?task").status()).isEqualTo(503);
        }
    }
}
