package d2o.cli.process;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Programs;
import d2o.testing.Programs.Running;
import d2o.testing.RawConnection;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A stop or a reload waits for the work that requests left behind, and for nothing else. */
class AcceptedWorkTest {
    private static final List<String> WAYS =
            List.of("task", "thread", "started", "channel", "queue", "sized", "polled", "dispatched", "lazy", "nested");

    /** Each job hangs until the test lets it go, so it is unfinished when the signal comes. */
    private static final String APP = """
            require "timeout"
            def work(name)
              sleep 0.02 until File.exist?("go")
              sleep 0.05
              File.write("done", "#{name}\\n", mode: "a")
            end
            channel, dispatched = H2O::Channel.new, H2O::Channel.new
            queue, sized, polled, lazy = Queue.new, SizedQueue.new(10), Queue.new, Queue.new
            task { loop { work channel.shift } }
            task { loop { work queue.pop } }
            Thread.new { loop { work sized.pop } }
            task { loop { work polled.pop until polled.empty?; sleep 0.1 } }
            task { loop { name = dispatched.shift; task { work name } } }

            # These never end, and nobody waits for them.
            spares = Queue.new << :connection
            task { loop { spares << spares.pop; sleep 0.01 } }
            Thread.new { loop { sleep 0.01 } }
            task { loop { answers = H2O::Channel.new; task { sleep 0.01; answers << 1 }; answers.shift; sleep 0.05 } }

            lambda do |env|
              Timeout.timeout(600) { spares << :another }
              name = env["PATH_INFO"].delete("/")
              case name
              when "task" then task { work name }
              when "thread" then Thread.new { work name }
              when "started" then Thread.start { work name }
              when "nested" then Thread.new { Thread.new { task { work name } } }
              when "lazy" then (@worker ||= Thread.new { loop { work lazy.pop } }) && lazy << name
              else { channel:, queue:, sized:, polled:, dispatched: }.fetch(name.to_sym) << name
              end
              [202, {}, []]
            end
            """;

    @AutoClose
    private final Deployment site = new Deployment();

    /** With no time limit, the process would never end if idle tasks and Threads were waited for. */
    @Test
    void workIsFinishedAfterAReloadAndAtAStop() {
        configure(0);
        try (Running d2o = site.start()) {
            postJobs();
            site.reload().orFail();
            postJobs();
            stopThenLetWorkGoOn(d2o);
            assertThat(d2o.output()).doesNotContain("cutting off");
        }
        List<String> done = Unchecked.get(() -> Files.readAllLines(site.folder.resolve("done")));
        assertThat(WAYS)
                .allSatisfy(way -> assertThat(done).filteredOn(way::equals).hasSize(4));
    }

    /** As each piece is named, each is shown to count by itself. */
    @Test
    void whatIsCutOffIsLoggedWithItsLine() {
        configure(1);
        try (Running d2o = site.start()) {
            WAYS.forEach(way -> site.get("/" + way));
            site.reload().orFail();
            Await.until(d2o::output, () -> cutOff(d2o).size() >= WAYS.size());
            WAYS.forEach(way -> site.get("/" + way));
            d2o.signal("TERM");
            assertThat(d2o.awaitExit()).isZero();
            assertThat(cutOff(d2o))
                    .hasSize(2 * WAYS.size())
                    .allMatch(line -> line.matches(".*: a (task|Thread) at app.rb:3:.*"));
        }
    }

    @Test
    void aRackAppsHandlerIsFinishedAfterItsClientHasLeft() {
        site.folder.write("config.ru", """
                def work(name)
                  IO.select(nil, nil, nil, 0.02) until File.exist?("go")
                  IO.select(nil, nil, nil, 0.3)
                  File.write(name, "")
                end
                run lambda { |_env|
                  File.write("begun", "")
                  work "handler"
                  Thread.new { work "thread" }
                  [200, {}, []]
                }
                """);
        site.configure("num-threads: 1", "rack.app: config.ru");
        try (Running d2o = site.start()) {
            try (RawConnection client = RawConnection.to(site.port)) {
                client.send("GET / HTTP/1.1\r\nHost: a\r\n\r\n");
                site.awaitFile("begun");
            }
            stopThenLetWorkGoOn(d2o);
        }
        assertThat(site.folder.resolve("handler")).exists();
        assertThat(site.folder.resolve("thread")).exists();
    }

    @Test
    void aTrusterdServerFinishesItsLoggingAndItsTasks() {
        site.folder.write("a.rb", """
                def work(name) = (sleep 0.02 until File.exist?("go"); File.write(name, ""))
                s = HTTP2::Server.new(port: %d, server_host: "127.0.0.1", document_root: ".", tls: false, callback: true)
                s.set_logging_cb { task { work "task"; sleep 0.3; work "later" }; work "logged" }
                s.run
                """.formatted(site.port));
        try (Running d2o = Programs.start(site.command("-c", "a.rb"))) {
            d2o.awaitOutput(Deployment.READY);
            assertThat(site.get("/a.rb").status()).isEqualTo(200);
            stopThenLetWorkGoOn(d2o);
        }
        assertThat(List.of("logged", "task", "later"))
                .allSatisfy(name -> assertThat(site.folder.resolve(name)).exists());
    }

    private void stopThenLetWorkGoOn(Running d2o) {
        d2o.signal("TERM");
        Await.until("the port to close", () -> !Programs.isListening(site.port));
        site.folder.write("go", "");
        assertThat(d2o.awaitExit()).isZero();
    }

    private void configure(int shutdownTimeout) {
        site.folder.write("app.rb", APP);
        site.configure("num-threads: 1\nshutdown-timeout: " + shutdownTimeout, "mruby.handler-file: app.rb");
    }

    private void postJobs() {
        for (int round = 0; round < 2; round++) {
            WAYS.forEach(way -> assertThat(site.get("/" + way).status()).isEqualTo(202));
        }
    }

    private static List<String> cutOff(Running d2o) {
        return d2o.output().lines().filter(line -> line.contains("cutting off")).toList();
    }
}
