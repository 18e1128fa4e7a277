package d2o.ruby.trusterd;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Certificates;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** {@code HTTP2::Client} under {@code bin/trusterd}, and both halves in a plain JRuby program. */
class ClientTest {
    @AutoClose
    private final Scratch folder = Scratch.create();

    @Test
    void fetchesFromNghttpd() {
        Certificates files = Certificates.localhost();
        int port = Programs.freePort();
        folder.write("a.txt", "é");
        Path program = folder.write("client.rb", """
                url, ca_file, zipped, closed = ARGV
                def failure
                  yield
                rescue RuntimeError => e
                  puts "failed: #{e.message}"
                end

                r = HTTP2::Client.get(url, ca_file:)
                p [r.status, r.body, r.body_length, r.stream_id, r.method, r.path, r.scheme, r.accept]
                p r.request_headers.values_at("user-agent", "accept-encoding"), r.response_headers[":status"]
                p HTTP2::Client.http2_get(url, verify: false).keys.sort
                p HTTP2::Client.get(zipped, ca_file:).body == "a" * 1000

                client = HTTP2::Client.new(ca_file:)
                seen = []
                hooks = client.methods.grep(/_callback$/).each { |hook| client.send(hook) { seen << hook } }
                client.request { client.uri = url }
                p [client.get.stream_id, hooks.size, hooks - seen]
                failure { client.inst_get }

                client.uri = url
                client.create_session
                p [client.request_stream[:body], client.delete_session.request_stream]

                [url, "ftp://a/", closed].each { |bad| failure { HTTP2::Client.get(bad) } }
                """);
        folder.write("long.txt", "a".repeat(1000));
        try (var _ = Programs.start(
                        "nghttpd",
                        "-a",
                        "127.0.0.1",
                        "-d",
                        "" + folder.path(),
                        "" + port,
                        "" + files.key(),
                        "" + files.certificate());
                var zipping = TestServer.withPaths("/: {file.dir: " + folder.path() + ", compress: ON}")) {
            Programs.awaitPort(port);
            String output = TrusterdProgram.run(
                            program.toString(),
                            "https://127.0.0.1:" + port + "/a.txt",
                            files.ca().toString(),
                            zipping.url(Protocol.H2, "/long.txt"),
                            "https://127.0.0.1:" + Programs.freePort())
                    .orFail();
            assertThat(output)
                    .containsPattern("\\A\\[200, \"é\", 2, [13], \"GET\", \"/a.txt\", \"https\", \"\\*/\\*\"]\n")
                    .containsPattern("\n\\[[35], 8, \\[]]\n")
                    .containsSubsequence(
                            "[\"mruby-http2/0.0.1\", \"gzip\"]\n\"200\"\n",
                            "[:body, :body_length, :request_headers, :response_headers, :stream_id]\ntrue\n",
                            "failed: set uri before making a request\n[\"é\", false]\n",
                            "certif",
                            "failed: invalid URL",
                            "refused");
        }
    }

    /** JRuby alone is on the class path, and the JVM has none of our flags. */
    @Test
    void aPlainJRubyProgramRequiresTheJar() throws IOException {
        Path build = Path.of(System.getProperty("d2o.build"));
        Path tools = Path.of(System.getProperty("java.home"), "bin");
        Programs.run(tools + "/jar", "-c0f", folder.resolve("d2o.jar").toString(), "-C", build + "/classes", ".")
                .orFail();
        String libraries = Files.readString(build.resolve("classpath"));
        String jruby = Stream.of(libraries.split(":"))
                .filter(jar -> jar.contains("jruby-complete"))
                .findFirst()
                .orElseThrow();
        Path program = folder.write("embed.rb", """
                ARGV[0].split(":").grep_v(/jruby-complete/).each { |jar| require jar }
                require_relative "d2o.jar"
                require "http2"

                one, other = %w[one other].map do |name|
                  s = HTTP2::Server.new(port: 0, server_host: "127.0.0.1", tls: false, callback: true, worker: 2)
                  s.set_map_to_storage_cb { s.set_content_cb { sleep 0.001; s.rputs "#{name} #{s.uri}" } }
                  s
                end
                listening = Queue.new
                background = Thread.new { other.run { listening << true } }
                listening.pop
                one.run do
                  [one, other].each { |s| puts HTTP2::Client.get("http://127.0.0.1:#{s.port}/a").body }
                  one.stop
                end
                p [one.port, background.alive?]
                """);
        Programs.Result result = Programs.run(
                tools + "/java",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                jruby,
                "org.jruby.main.Main",
                "--disable-gems",
                program.toString(),
                libraries);
        assertThat(result.orFail()).isEqualTo("one /a\nother /a\n[nil, true]\n");
        assertThat(result.stderr()).contains("there is only one worker", "--add-opens");
    }
}
