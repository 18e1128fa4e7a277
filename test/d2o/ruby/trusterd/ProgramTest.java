package d2o.ruby.trusterd;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The command line, the keys of {@code HTTP2::Server.new}, and the life of the process. */
class ProgramTest {
    private static final boolean ROOT = System.getProperty("user.name").equals("root");
    private static final String PLAIN = "port: 0, server_host: '127.0.0.1', tls: false";

    @AutoClose
    private final Scratch folder = Scratch.create();

    @Test
    void switchesThatRunNothing() {
        assertThat(TrusterdProgram.run("--version").orFail()).startsWith("trusterd (d2o ");
        assertThat(TrusterdProgram.run("-v").orFail()).startsWith("trusterd (d2o ");
        assertThat(TrusterdProgram.run("--copyright").orFail()).contains("Copyright");
        assertFails(TrusterdProgram.run("-b", "a.mrb"), "mruby bytecode (-b) cannot run here");
        assertFails(TrusterdProgram.run(), "name the program");
        assertFails(TrusterdProgram.run("absent.rb"), "absent.rb: No such file or directory");
        assertThat(Launcher.run("-t", "-c", folder.write("A.RB", "raise").toString())
                        .orFail())
                .isEqualTo("Syntax OK\n");
        assertFails(
                TrusterdProgram.run("-c", folder.write("b.rb", "1\nif 2 +* 3\n").toString()), "b.rb:2:");
    }

    @Test
    void aProgramGetsItsArgumentsAndJustEnds() {
        Programs.Result result = TrusterdProgram.run(
                "--verbose",
                "-e",
                "at_exit { puts Crypt::APRMD5.encrypt('a', 'salt')[0, 11] }",
                "-e",
                "pp [ARGV, $VERBOSE, JSON.stringify([1])]; exit 3",
                "a",
                "-c");
        assertThat(result.stdout()).isEqualTo("[[\"a\", \"-c\"], true, \"[1]\"]\n$apr1$salt$\n");
        assertThat(result.stderr()).isEmpty();
        assertThat(result.exitCode()).isEqualTo(3);
    }

    @Test
    void aFaultyConfigSaysWhatIsWrongAndWhere() {
        Path program = folder.write("faults.rb", """
                plain = { %s }
                [{}, { port: "80" }, { port: 0 }, { port: 0, key: "k" }, plain.merge(worker: 1025),
                 plain.merge(worker: "2"), plain.merge(run_user: "root"), { port: 0, key: "absent.key", crt: "absent.crt" }
                ].each { |config| begin; HTTP2::Server.new(config).run; rescue RuntimeError => e; puts e.message; end }
                s = HTTP2::Server.new(plain.merge(callback: "yes", colour: 1, tcp_nopush: true))
                [-> { s.uri }, -> { HTTP2::Server::BasicAuth.new({}) }, -> { s.setup_access_log(file: "/absent/log") },
                 -> { s.setup_access_log(file: "/dev/null", format: :custom) && s.write_access_log }
                ].each { |call| begin; call.call; rescue => e; puts "#{e.class}: #{e.message}"; end }
                HTTP2::Server.new(tls: false)
                """.formatted(PLAIN));
        Programs.Result result = TrusterdProgram.run(program.toString());
        assertThat(result.stdout())
                .containsSubsequence(
                        "port is missing",
                        "port must be an Integer from 0 to 65535, got \"80\"",
                        "key and crt are missing",
                        "crt is missing",
                        "got 1025",
                        "got \"2\"",
                        "run_user must not be root",
                        "/absent.",
                        "RuntimeError: there is no request here",
                        "ArgumentError: BasicAuth needs htpasswd",
                        "RuntimeError: cannot open /absent/log",
                        "RuntimeError: write_access_log needs the text");
        assertThat(result.stderr())
                .contains(
                        "faults.rb:5: warning: :callback is ignored: expected true or false, got \"yes\"",
                        ":colour is ignored: there is no such key",
                        "tcp_nopush is ignored");
        assertFails(result, "faults.rb:9:1: port is missing");
    }

    @Test
    void withoutCallbacksItServesFilesOverTlsAndRunsNoRuby() {
        Certificates files = Certificates.localhost();
        folder.write("a.txt", "text");
        Path program = folder.write("static.rb", """
                puts "loading"
                s = HTTP2::Server.new(port: 0, server_host: "127.0.0.1", key: "%s", crt: "%s", worker: 3, debug: true)
                s.set_map_to_storage_cb { s.set_status 500 }
                s.run
                """.formatted(files.key(), files.certificate()));
        try (var server = TrusterdProgram.start(Launcher.command("-c", program.toString())
                .directory(folder.path().toFile()))) {
            for (Protocol protocol : List.of(Protocol.H2, Protocol.HTTP1_TLS)) {
                Reply reply = server.get(protocol, "/a.txt");
                assertThat(reply.body()).isEqualTo("text");
                assertThat(reply.header("server")).isEqualTo("mruby-http2/0.0.1");
                assertThat(server.get(protocol, "/b.txt").body()).contains("<h1>404 Not Found</h1>");
                assertThat(server.get(protocol, "/b/../a.txt").status()).isEqualTo(503);
            }
            server.program().awaitOutput("GET /a.txt HTTP/2");
            assertThat(server.program().stdout()).isEqualTo("loading\n");
            assertThat(server.program().stderr()).contains("with 3 threads", "no callback will run");
            if (ROOT) assertThat(server.program().stderr()).contains("will run as nobody");
        }
    }

    @Test
    void eachWorkerHasItsOwnCopyOfTheProgramsState() throws IOException {
        Path program = folder.write("workers.rb", """
                s = HTTP2::Server.new(%s, worker: 2, callback: true, connection_record: false, run_user: "daemon", rlimit_nofile: 999)
                s.setup_access_log(file: "#{__dir__}/log", format: :default, type: :json)
                index = HTTP2::Server.worker_index
                puts "before #{index}"
                $count = 0
                s.set_content_cb { s.rputs "first in #{index}" }
                s.set_map_to_storage_cb do
                  s.location("count") { s.set_content_cb { s.rputs [index, $count += 1, s.client_ip, s.active_stream].inspect } }
                  s.location("process") { s.set_content_cb { s.rputs File.read("/proc/self/limits") + "uid #{Process.uid}" } }
                  s.location("stop") { s.set_content_cb { s.stop } }
                end
                s.set_logging_cb { sleep 0.05; s.write_access_log }
                s.run
                puts "after #{index}"
                """.formatted(PLAIN));
        try (var server = TrusterdProgram.start(TrusterdProgram.command(program.toString()))) {
            // Connections that are open together go to different loops.
            try (var one = RawConnection.to(server.port());
                    var other = RawConnection.to(server.port())) {
                assertThat(List.of(ask(one, "/a"), ask(other, "/a")))
                        .containsExactlyInAnyOrder("first in 0", "first in 1");
                assertThat(ask(one, "/a")).contains("404");
                assertThat(List.of(ask(one, "/count"), ask(other, "/count")))
                        .containsExactlyInAnyOrder("[0, 1, nil, 0]", "[1, 1, nil, 0]");
            }
            if (ROOT) {
                assertThat(server.get("/process").body())
                        .containsPattern("Max open files +999 ")
                        .endsWith("uid "
                                + Programs.run("id", "-u", "daemon").orFail().strip());
            }
            server.get("/stop?%22", "-A", "probe");
            assertThat(server.program().awaitExit()).isZero();
            assertThat(server.program().stdout()).isEqualTo("before 0\nbefore 1\nafter 0\n");
            assertThat(Files.readString(folder.resolve("log")))
                    .contains("{\"ip\":null,\"date\":\"")
                    .contains("""
                            "scheme":"http","mehtod":"GET","method":"GET","status":200,"content_length":0,\
                            "uri":"/stop?\\"","filename":".//stop","user_agent":"probe"}
                            """);
        }
    }

    @Test
    void aWorkerThatCannotLoadStopsTheStart() {
        assertFails(
                TrusterdProgram.run(
                        "-e",
                        "raise 'only once' if HTTP2::Server.worker_index > 0",
                        "-e",
                        "HTTP2::Server.new(" + PLAIN + ", worker: 2, callback: true).run"),
                "worker 1 runs the program again, and failed: -e:1:1: only once");
    }

    @Test
    void aDaemonOutlivesItsCommand() throws IOException {
        int port = Programs.freePort();
        folder.write("a.txt", "text");
        Path program = folder.write(
                "daemon.rb",
                "HTTP2::Server.new(port: %d, server_host: '127.0.0.1', tls: false, daemon: true).run".formatted(port));
        Programs.Result result = Programs.run(TrusterdProgram.command(program.toString())
                .directory(folder.path().toFile()));
        Matcher pid = Pattern.compile("running as a daemon \\(pid:(\\d+)\\)").matcher(result.stderr());
        assertThat(pid.find()).as(result.stderr()).isTrue();
        ProcessHandle daemon = ProcessHandle.of(Long.parseLong(pid.group(1))).orElseThrow();
        try {
            assertThat(result.exitCode()).isZero();
            assertThat(Curl.get(Protocol.H2C, "http://127.0.0.1:" + port + "/a.txt")
                            .body())
                    .isEqualTo("text");
            String session =
                    Files.readString(Path.of("/proc", pid.group(1), "stat")).split(" ", -1)[5];
            assertThat(session).isEqualTo(pid.group(1));
            assertFails(TrusterdProgram.run(program.toString()), "Address already in use");
        } finally {
            daemon.destroy();
            Await.until("the daemon to stop", () -> !Programs.isListening(port));
        }
    }

    private static String ask(RawConnection connection, String path) {
        connection.send("GET " + path + " HTTP/1.1\r\nhost: a\r\n\r\n");
        return connection.readReply().body();
    }

    private static void assertFails(Programs.Result result, String message) {
        assertThat(result.stderr()).contains(message).doesNotContain(".java");
        assertThat(result.exitCode()).isNotZero();
    }
}
