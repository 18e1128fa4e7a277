package d2o.cli.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import d2o.testing.Programs;
import d2o.testing.Programs.Result;
import d2o.testing.Programs.Running;
import d2o.testing.RawConnection;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A bad deploy is refused, and a good one is reported. */
class DeployTest {
    private static final String ONE_LOOP = "num-threads: 1\n";

    @AutoClose
    private final Deployment site = new Deployment();

    @Test
    void aLoadThatNeverEndsIsTimedOutReplacedOrStopped() {
        site.configure(ONE_LOOP, "redirect: /old/");
        assertThat(site.reload().exitCode()).isEqualTo(69);
        try (Running d2o = site.start()) {
            site.configure(ONE_LOOP + "ruby.load-timeout: 1.5", endless("first", "loop { sleep 1 }"));
            Result overdue = site.reload();
            assertThat(overdue.exitCode()).isEqualTo(78);
            assertThat(overdue.stderr())
                    .contains(
                            "a.conf:8:11: the handler is still loading after 1.5 s", "8 |           loop { sleep 1 }");
            assertThat(site.get("/").header("location")).isEqualTo("/old/");

            site.configure(ONE_LOOP, endless("second", "loop { }"));
            try (Running waiting = Programs.start(site.command("reload", "-c", "a.conf"))) {
                site.awaitFile("second");
                site.configure(ONE_LOOP + "pid-file: pid", "redirect: /new/");
                d2o.signal("HUP");
                assertThat(waiting.awaitResult().orFail().lines())
                        .containsExactly(
                                "pid-file has changed, which takes a restart", "reloaded a.conf (generation 2)");
            }
            assertThat(site.get("/").header("location")).isEqualTo("/new/");

            site.configure(ONE_LOOP, endless("third", "Queue.new.pop"));
            try (Running waiting = Programs.start(site.command("reload", "-c", "a.conf"))) {
                site.awaitFile("third");
                d2o.signal("TERM");
                assertThat(waiting.awaitResult()).isEqualTo(new Result(69, "", "the server is stopping\n"));
            }
            assertThat(d2o.awaitExit()).isZero();
        }
    }

    @Test
    void whileHandlersLoadThePortRefusesClientsButIsOursAndSigtermEndsTheStart() {
        site.folder.write("pid", "1\n");
        site.configure(ONE_LOOP + "pid-file: pid", endless("loading", "sleep"));
        try (Running d2o = site.launch()) {
            site.awaitFile("loading");
            assertThat(Programs.isListening(site.port)).isFalse();
            assertThat(Programs.run(site.command("-c", "a.conf")).stderr()).contains("Address already in use");
            d2o.signal("TERM");
            assertThat(d2o.awaitExit()).isZero();
            assertThat(d2o.output()).contains("stopped while the handlers were loading");
        }
        assertThat(site.folder.resolve("pid")).as("the file of a predecessor").hasContent("1");
    }

    @Test
    void theCheckLoadsHandlersAndBothItAndTheStartRefuseAnUnreachableGuard() {
        site.configure("", "mruby.handler: |\n  require 'absent'");
        Result missing = site.check();
        assertThat(missing.exitCode()).isEqualTo(78);
        assertThat(missing.stderr()).contains("a.conf:7:11: cannot load such file -- absent");

        site.configure("", "redirect: /a/\nmruby.handler: acl { deny }");
        assertThat(List.of(site.check(), Programs.run(site.command("-c", "a.conf"))))
                .containsOnly(new Result(78, "", """
                        a.conf:7:9: mruby.handler: no request can reach this handler, as "redirect" (line 6) before it answers them all
                            7 |         mruby.handler: acl { deny }
                              |         ^^^^^^^^^^^^^ move it above "redirect" (line 6)
                        """));
    }

    @Test
    void rootOpensItsSocketsAndRunsNoScript() throws IOException {
        assumeTrue(System.getProperty("user.name").equals("root"));
        String socket = site.folder.write("roots/x", "").resolveSibling("s").toString();
        site.configure(ONE_LOOP + "listen: {type: unix, port: %s, owner: daemon}".formatted(socket), """
                mruby.handler: |
                  File.write("app.log", "#{Process.euid}\\n", mode: "a")
                  proc { [200, {}, ["ok"]] }
                """);
        site.check().orFail();
        try (Running _ = site.start()) {
            site.reload().orFail();
            assertThat(Programs.run("curl", "-s", "--unix-socket", socket, "http://a/")
                            .orFail())
                    .isEqualTo("ok");
        }
        String nobody = Programs.run("id", "-u", "nobody").orFail().strip();
        assertThat(Files.readAllLines(site.folder.resolve("app.log"))).containsExactly(nobody, nobody, nobody);
    }

    @Test
    void oldConfigsWithAnOpenStreamGiveWayBeforeTheyFillTheHeap() {
        site.configure("num-threads: 1\nshutdown-timeout: 0", """
                mruby.handler: |
                  BALLAST = "x" * (32 << 20)
                  proc { [200, {"content-type" => "text/event-stream"}, Enumerator.new { |out| loop { out << ":\\n\\n"; sleep 0.2 } }] }
                """);
        List<RawConnection> streams = new ArrayList<>();
        try (Running d2o = site.start()) {
            for (int generation = 2; generation <= 6; generation++) {
                RawConnection stream = RawConnection.to(site.port);
                streams.add(stream);
                stream.send("GET / HTTP/1.1\r\nHost: a\r\n\r\n");
                assertThat(stream.readHeadReply().status()).isEqualTo(200);
                d2o.signal("HUP");
                d2o.awaitOutput("(generation " + generation + ")");
            }
            assertThat(d2o.output()).contains("the heap has no room for one more");
            streams.forEach(RawConnection::close);
        }
    }

    private static String endless(String marker, String line) {
        return "mruby.handler: |\n  File.write('%s', '')\n  %s".formatted(marker, line);
    }
}
