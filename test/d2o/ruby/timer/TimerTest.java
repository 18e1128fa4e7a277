package d2o.ruby.timer;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.testing.Await;
import d2o.testing.Programs;
import d2o.testing.Scrape;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.nio.file.Files;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class TimerTest {
    @AutoClose
    private final Scratch folder = Scratch.create();

    /** {@code count(name)} adds one to a counter that all configs share. */
    private static String paths(String script) {
        return """
                /metrics: {metrics: ON}
                /:
                  mruby.handler: |
                    def count(name) = H2O::Metrics.counter(name).increment
                %s    ->(env) { [200, {}, [(H2O.every(1) {} rescue $!.message)]] }
                """.formatted(script.indent(4));
    }

    private static double count(TestServer server, String name) {
        return Scrape.of(server).value(name + "_total");
    }

    /** Lets as much time pass as ten runs of a timer take. */
    private static void awaitTenRuns(TestServer server, String name) {
        Await.until("a run of " + name, () -> count(server, name) > 0);
        double before = count(server, name);
        Await.until("ten runs of " + name, () -> count(server, name) >= before + 10);
    }

    @Test
    void runsOnceForTheServerAndGoesOnAfterErrors() {
        var app = folder.write("config.ru", """
                H2O.every(0.01) { H2O::Metrics.counter("rack").increment }
                run ->(env) { [200, {}, []] }
                """);
        try (var server = TestServer.withPaths(
                "num-threads: 2\nruby.timeout: 0.5", paths("""
                H2O.every(3600, immediately: true) { count "at_once" }
                H2O.every(3600) { count "late" }
                H2O.every(0.01) { count "failing"; raise "no luck" }
                runs = 0
                H2O.every(0.01) { loop {} if (runs += 1) == 1; count "revived" }
                """) + "/rack: {rack.app: \"%s\"}".formatted(app))) {
            awaitTenRuns(server, "failing");
            awaitTenRuns(server, "revived");
            awaitTenRuns(server, "rack");
            assertThat(count(server, "at_once")).isEqualTo(1);
            assertThat(count(server, "late")).isNaN();
            assertThat(server.errorLog())
                    .containsPattern("in H2O.every: .*no luck")
                    .contains("ruby.timeout");
            assertThat(Scrape.of(server).value("d2o_timer_runs_total{result=\"failure\"}"))
                    .isGreaterThan(10);
            assertThat(server.get(HTTP1, "/").body()).startsWith("H2O.every belongs at the top level");
        }
    }

    @Test
    void neverOverlapsItselfAndIsWaitedForByAReloadAndAStop() throws Exception {
        String script = """
                H2O.every(0.02) do
                  count "began"
                  sleep 0.01 until File.exist?("FOLDER/%1$s.go")
                  File.write("FOLDER/%1$s.done", "")
                end
                H2O.every(0.01) { count "%1$s" }
                """.replace("FOLDER", folder.path().toString());
        try (var server = TestServer.withPaths(paths(script.formatted("old")))) {
            awaitTenRuns(server, "old");
            assertThatThrownBy(
                            () -> server.reloadWithPaths("", paths(script.formatted("bad") + "sleep 0.05; raise 'no'")))
                    .hasMessageContaining("no");
            awaitTenRuns(server, "old");
            assertThat(count(server, "bad")).isNaN();

            server.reloadWithPaths("", paths(script.formatted("new")));
            awaitTenRuns(server, "new");
            double oldRuns = count(server, "old");
            awaitTenRuns(server, "new");
            assertThat(count(server, "old")).isEqualTo(oldRuns);
            assertThat(count(server, "began")).isEqualTo(1);

            folder.write("old.go", "");
            Scrape.await(server, "began_total", 2);
            assertThat(folder.resolve("old.done")).exists();

            int port = server.port();
            var stopped = CompletableFuture.runAsync(server::close, Thread::startVirtualThread);
            Await.until("the stop to begin", () -> !Programs.isListening(port));
            folder.write("new.go", "");
            stopped.join();
            assertThat(Files.exists(folder.resolve("new.done"))).isTrue();
            assertThat(server.errorLog()).isEmpty();
        }
    }
}
