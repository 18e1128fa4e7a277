package d2o.ruby.trusterd;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Programs that run two servers at once. */
class SeveralServersTest {
    @AutoClose
    private final Scratch folder = Scratch.create();

    private final int one = Programs.freePort();
    private final int two = Programs.freePort();

    @Test
    void eachForkServesItsOwnFilesAndTheParentWaitsForBoth() {
        folder.write("one/a.txt", "first");
        folder.write("two/a.txt", "second");
        try (var program = start("""
                servers = { "one" => %d, "two" => %d }.map do |root, port|
                  HTTP2::Server.new(port: port, server_host: "127.0.0.1", tls: false, document_root: File.expand_path(root))
                end
                Dir.chdir("/")
                pids = servers.map { |server| Process.fork { server.run; puts "child #{Process.pid} stopped" } }
                puts "children #{pids.join(" ")}"
                p pids.map { |pid| Process.waitpid(pid) && $?.exitstatus }
                """)) {
            assertThat(List.of(get(one), get(two))).containsExactly("first", "second");
            String children = program.stdout().lines().findFirst().orElseThrow();
            for (String pid : children.substring("children ".length()).split(" ", -1)) {
                ProcessHandle.of(Long.parseLong(pid)).orElseThrow().destroy();
                program.awaitOutput("child " + pid + " stopped");
            }
            assertThat(program.awaitExit()).isZero();
            assertThat(program.stdout()).hasLineCount(4).endsWith("[0, 0]\n");
        }
    }

    @Test
    void aForkWithoutABlockReturnsTwice() {
        assertThat(TrusterdProgram.run("-e", """
                Process.wait(fork { exit 3 })
                if (pid = fork) then Process.wait(pid) else puts "child"; exit 4 end
                puts $?.exitstatus, Thread.new { begin; fork; rescue NotImplementedError => e; e.message; end }.value
                """).orFail())
                .startsWith("child\n4\nfork works only on the program's main thread");
    }

    @Test
    void oneSignalStopsTheServersOfAllThreads() {
        try (var program = start("""
                threads = { "first" => %d, "second" => %d }.map do |name, port|
                  s = HTTP2::Server.new(port: port, server_host: "127.0.0.1", tls: false, callback: true, worker: 2)
                  s.set_map_to_storage_cb { s.set_content_cb { s.rputs "#{name} à #{"ë".b}" } }
                  Thread.new { s.run }
                end
                threads.each(&:join)
                puts "ended in #{HTTP2::Server.worker_index}"
                """)) {
            // Connections that are open together go to different workers.
            for (int port : List.of(one, two)) {
                try (var a = RawConnection.to(port);
                        var b = RawConnection.to(port)) {
                    for (RawConnection connection : List.of(a, b)) {
                        connection.send("GET / HTTP/1.1\r\nhost: a\r\n\r\n");
                        assertThat(connection.readReply().body())
                                .isEqualTo((port == one ? "first" : "second") + " à ë");
                    }
                }
            }
            program.signal("TERM");
            assertThat(program.awaitExit()).as(program::output).isZero();
            assertThat(program.stdout()).isEqualTo("ended in 0\n");
            assertThat(program.stderr()).doesNotContain("Exception", "Error");
        }
    }

    private Programs.Running start(String source) {
        folder.write("program.rb", source.formatted(one, two));
        var program = Programs.start(
                TrusterdProgram.command("program.rb").directory(folder.path().toFile()));
        try {
            Await.until(program::output, () -> Programs.isListening(one) && Programs.isListening(two));
        } catch (AssertionError e) {
            program.close();
            throw e;
        }
        return program;
    }

    private static String get(int port) {
        return Curl.get(Protocol.H2C, "http://127.0.0.1:" + port + "/a.txt").body();
    }
}
