package d2o.cli.process;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Programs.Running;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ReloaderTest {
    private static final String READY = "is ready to serve requests";
    private static final String FAILED = "the reload failed; the previous config is still serving";
    private static final String PRINT_DATAGRAMS = """
            use Socket; $| = 1;
            socket(S, AF_UNIX, SOCK_DGRAM, 0) && bind(S, pack_sockaddr_un($ARGV[0])) or die $!;
            print "bound\\n";
            print "$_\\n" while defined recv(S, $_, 4096, 0);
            """;

    @AutoClose
    private final Scratch folder = Scratch.create();

    private final int port = Programs.freePort();

    @Test
    void sighupReloadsEvenUnderNohupAndSystemdHearsOfIt() {
        configure("", "redirect: /old/");
        String socket = folder.resolve("notify").toString();
        ProcessBuilder command = command("-m", "master");
        command.command().addFirst("nohup");
        command.environment().put("NOTIFY_SOCKET", socket);
        try (Running systemd = Programs.start("perl", "-e", PRINT_DATAGRAMS, socket)) {
            systemd.awaitOutput("bound");
            try (Running d2o = Programs.start(command)) {
                systemd.awaitOutput("READY=1");
                configure("", "redirekt: /new/");
                d2o.signal("HUP");
                d2o.awaitOutput(FAILED);
                assertThat(d2o.output()).contains("a.conf:4:25: unknown directive", "did you mean");
                assertThat(get().header("location")).isEqualTo("/old/");

                configure("pid-file: pid", "redirect: /new/");
                d2o.signal("HUP");
                d2o.awaitOutput("reloaded a.conf (generation 2)");
                assertThat(get().header("location")).isEqualTo("/new/");
                assertThat(d2o.output()).contains("pid-file has changed, which takes a restart");
                d2o.signal("TERM");
                assertThat(d2o.awaitExit()).isZero();
            }
            systemd.awaitOutput("STOPPING=1");
            assertThat(systemd.stdout().lines().filter(line -> line.endsWith("=1")))
                    .containsExactly("READY=1", "RELOADING=1", "READY=1", "RELOADING=1", "READY=1", "STOPPING=1");
        }
    }

    @Test
    void watchFollowsTheConfigAndWhatScriptsRequire() {
        folder.write("words.rb", "WORD = 'one'");
        folder.write("app.rb", "require 'words'\nproc { [200, {}, [WORD]] }");
        configure("", "mruby.handler-file: app.rb");
        try (Running d2o = Programs.start(command("--watch"))) {
            d2o.awaitOutput(READY);
            folder.write("words.rb", "WORD = 'two'");
            d2o.awaitOutput("(generation 2)");
            assertThat(get().body()).isEqualTo("two");

            folder.write("more.rb", "WORD = = 3");
            folder.write("words.rb", "require 'more'");
            d2o.awaitOutput(FAILED);
            assertThat(d2o.output()).contains("more.rb:1:", "WORD = = 3").doesNotContain(".java");
            assertThat(get().body()).isEqualTo("two");
            folder.write("more.rb", "WORD = 'three'");
            d2o.awaitOutput("(generation 3)");
            assertThat(get().body()).isEqualTo("three");

            configure("", "redirect: /new/");
            Await.until("the new config", () -> get().status() == 302);
        }
    }

    @Test
    void aDaemonLeavesTheTerminalAndReopensItsErrorLog() throws IOException {
        configure("", "redirect: /old/");
        Programs.Result refused = Programs.run(command("-m", "daemon"));
        assertThat(refused.exitCode()).isEqualTo(78);
        assertThat(refused.stderr()).contains("needs an \"error-log\"");

        configure("error-log: error.log\npid-file: pid", "redirect: /old/");
        Programs.run(command("-m", "daemon")).orFail();
        String pid = Files.readString(folder.resolve("pid")).strip();
        try {
            assertThat(get().header("location")).isEqualTo("/old/");
            assertThat(Files.readString(Path.of("/proc", pid, "stat")).split(" ")[5])
                    .as("its session")
                    .isEqualTo(pid);
            Programs.Result second = Programs.run(command("-m", "daemon"));
            assertThat(second.exitCode()).isEqualTo(78);
            assertThat(second.stderr()).contains("Address already in use");

            Path log = folder.resolve("error.log");
            Files.move(log, folder.resolve("rotated"));
            configure("error-log: error.log\npid-file: pid", "redirect: /new/");
            signal("HUP", pid);
            Await.until(
                    "the reload",
                    () -> Files.exists(log) && Files.readString(log).contains("(generation 2)"));
            assertThat(get().header("location")).isEqualTo("/new/");
        } finally {
            signal("TERM", pid);
            Await.until(
                    "the daemon to end", () -> folder.resolve("pid").toFile().length() == 0);
        }
    }

    private void configure(String globalYaml, String pathYaml) {
        folder.write("a.conf", """
                listen: {host: 127.0.0.1, port: %d}
                num-threads: 1
                hosts:
                  default: {paths: {/: {%s}}}
                %s
                """.formatted(port, pathYaml, globalYaml));
    }

    private ProcessBuilder command(String... arguments) {
        ProcessBuilder command =
                Launcher.command("-c", "a.conf").directory(folder.path().toFile());
        command.command().addAll(List.of(arguments));
        return command;
    }

    private Reply get() {
        return Curl.get(Protocol.HTTP1, "http://127.0.0.1:" + port);
    }

    private static void signal(String name, String pid) {
        Programs.run("sh", "-c", "kill -s \"$0\" \"$1\"", name, pid).orFail();
    }
}
