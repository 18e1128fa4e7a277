package d2o.ruby.rack;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ResponseFinishedTest {
    @AutoClose
    private static final Sandbox SANDBOX = new Sandbox();

    /** Serves {@code code} with a callback that waits, and then puts what it was given into {@code $seen}. */
    private static void serve(String code) {
        SANDBOX.serve("""
                $seen = nil
                $gate = Queue.new
                lambda do |env|
                  env["rack.response_finished"] << lambda do |given, status, headers, error|
                    sleep 0.001
                    $seen = [given.equal?(env), status, headers && headers["x-a"], error&.class].inspect
                  end
                  %s
                end""", code);
    }

    private static String seen() {
        SANDBOX.await("!$seen.nil?");
        return SANDBOX.eval("$seen");
    }

    @EveryProtocol
    void runsLastFirstOnTheRequestsFiberAfterTheClientHasItsResponse(Protocol protocol) {
        serve("""
                Thread.current[:mine] = 1
                env["rack.response_finished"] << proc { $gate.pop; $first = [$seen, Thread.current[:mine]] }
                [201, { "x-a" => %w[1 2] }, ["body"]]""");
        assertThat(SANDBOX.get(protocol, "").body()).isEqualTo("body");
        SANDBOX.eval("$gate << 1");
        assertThat(seen()).isEqualTo("[true, 201, [\"1\", \"2\"], nil]");
        assertThat(SANDBOX.eval("$first.inspect")).isEqualTo("[nil, 1]");
    }

    @Test
    void getsWhatTheAppRaised() {
        serve("raise KeyError, 'lost'");
        assertThat(SANDBOX.get().status()).isEqualTo(500);
        assertThat(seen()).isEqualTo("[true, 500, nil, KeyError]");
        assertThat(SANDBOX.log()).containsOnlyOnce("lost");
    }

    @Test
    void getsWhatTheBodyRaised() {
        serve("[200, {}, Enumerator.new { |out| out << 'a'; $gate.pop; raise KeyError }]");
        try (var client = SANDBOX.open()) {
            client.readHeadReply();
            SANDBOX.eval("$gate << 1");
            assertThat(seen()).isEqualTo("[true, 200, nil, KeyError]");
        }
    }

    @Test
    void getsTheNextHandlersStatusAfterA399() {
        serve("[399, { 'x-a' => '1' }, []]");
        SANDBOX.get();
        assertThat(seen()).isEqualTo("[true, 200, \"1\", nil]");
    }

    @Test
    void mayStillWaitWhenTheClientHasLeftAStream() {
        serve("[200, {}, Enumerator.new { |out| loop { out << 'a'; sleep 0.01 } }]");
        try (var client = SANDBOX.open()) {
            client.readHeadReply();
        }
        assertThat(seen()).isEqualTo("[true, 200, nil, H2O::ClientLeft]");
    }

    @Test
    void hasNoStatusWhenTheClientLeftFirst() {
        serve("$began = true; sleep 0.01 until H2O.client_left?; [200, {}, []]");
        try (var client = SANDBOX.open()) {
            SANDBOX.await("$began");
            client.reset();
        }
        assertThat(seen()).isEqualTo("[true, nil, nil, H2O::ClientLeft]");
    }

    @Test
    void oneThatRaisesIsLoggedAndTheOthersRun() {
        serve("env['rack.response_finished'] += [proc { raise 'careless' }]; [200, {}, []]");
        assertThat(SANDBOX.get().status()).isEqualTo(200);
        assertThat(seen()).isEqualTo("[true, 200, nil, nil]");
        assertThat(SANDBOX.log()).containsPattern("in rack.response_finished: .*careless");
    }

    @Test
    void aStopWaitsForThoseOfARackApp() {
        try (var folder = Scratch.create()) {
            var app = folder.write("config.ru", """
                    run(lambda do |env|
                      env["rack.response_finished"] << proc do |_, status|
                        sleep 0.01 until File.exist?("%s/go")
                        File.write("%1$s/done", status)
                      end
                      [202, {}, []]
                    end)
                    """.formatted(folder.path()));
            try (var server = TestServer.withPaths("/: {rack.app: \"%s\"}".formatted(app))) {
                assertThat(server.get(HTTP1, "/").status()).isEqualTo(202);
                int port = server.port();
                var stopped = CompletableFuture.runAsync(server::close, Thread::startVirtualThread);
                Await.until("the stop to begin", () -> !Programs.isListening(port));
                folder.write("go", "");
                stopped.join();
                assertThat(folder.resolve("done")).hasContent("202");
            }
        }
    }
}
