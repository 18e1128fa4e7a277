package d2o.cli.process;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Curl;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A real process that runs out of descriptors, and of memory. */
class ExhaustionTest {
    private static final String CONFIG = """
            listen: {host: 127.0.0.1, port: %d}
            num-threads: 1
            user: %s
            http1-request-timeout: 600
            proxy.timeout.keepalive: 0
            ruby.timeout: 600
            hosts:
              default:
                paths:
                  /files: {file.dir: %s}
                  /proxy: {proxy.reverse.url: "%s"}
                  /eval:
                    mruby.handler: '->(env) { [200, {}, [eval(env["rack.input"].read).to_s]] }'
            """;

    private final int port = Programs.freePort();

    @AutoClose
    private final Scratch folder = Scratch.create();

    @AutoClose
    private final MockBackend backend = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n");

    /** What fails here runs for the first time, so a class that cannot load without a descriptor would stay broken. */
    @Test
    void itOutlastsALackOfDescriptorsButExitsWithoutHeap() throws IOException {
        folder.write("page", "content");
        ProcessBuilder command = command("-Xmx128m");
        command.environment().put("D2O_BUILD", buildWithJar().toString());
        command.command().addAll(0, List.of("sh", "-c", "ulimit -n 300 && exec \"$0\" \"$@\""));
        try (var server = start(command);
                var early = RawConnection.to(port)) {
            eval(early, "$held = []; 300.times { $held << File.open('/dev/null') } rescue Errno::EMFILE");
            assertThat(get(early, "/files/page").status()).as(server::output).isEqualTo(503);
            assertThat(get(early, "/proxy").status()).as(server::output).isEqualTo(503);
            try (var late = RawConnection.to(port)) {
                server.awaitOutput("Too many open files; trying again in a second");
                eval(early, "$held.each(&:close)");
                assertThat(get(late, "/files/page").body()).as(server::output).isEqualTo("content");
                assertThat(get(late, "/proxy").status()).as(server::output).isEqualTo(200);
            }
            assertThat(server.output().lines().filter(line -> line.startsWith("in request")))
                    .hasSize(2)
                    .allMatch(line -> line.contains("Too many open files"));

            assertPeersCannotFillTheHeap(server);

            Reply last = evalAnew("$held = []; 1000.times { $held << 'x' * 1_000_000 }");
            assertThat(last.exitCode()).isNotZero();
            assertThat(server.awaitExit()).isEqualTo(ExitCode.OUT_OF_MEMORY);
            assertThat(server.output()).contains("OutOfMemoryError");
        }
    }

    @Test
    void itExitsWhenNetworkBuffersStayUsedUp() {
        try (var server = start(command("-XX:MaxDirectMemorySize=32m"))) {
            evalAnew("$held = []; 64.times { $held << Java::IoNettyBuffer::Unpooled.direct_buffer(1 << 20) }");
            assertThat(server.awaitExit()).isEqualTo(ExitCode.OUT_OF_MEMORY);
            assertThat(server.output()).containsOnlyOnce("network buffers have used up -XX:MaxDirectMemorySize");
        }
    }

    private void assertPeersCannotFillTheHeap(Programs.Running server) throws IOException {
        Path large = folder.resolve("large");
        try (var file = new RandomAccessFile(large.toFile(), "rw")) {
            file.setLength(200_000_000);
        }
        String base = "http://127.0.0.1:" + port;
        assertThat(Curl.get(HTTP1, base + "/eval", "-T", large.toString()).status())
                .isEqualTo(413);
        server.awaitOutput("no room to read the request body whole");
        String fetch = "http_request('" + base + "/files/%s').join[2].join.size";
        assertThat(evalAnew(fetch.formatted("large")).status()).isEqualTo(503);
        server.awaitOutput("no room to read the body of http_request");
        folder.write("modest", "x".repeat(5_000_000));
        assertThat(evalAnew(fetch.formatted("modest")).body()).isEqualTo("5000000");
    }

    private ProcessBuilder command(String javaOption) {
        String config = CONFIG.formatted(port, System.getProperty("user.name"), folder.path(), backend.url("/"));
        ProcessBuilder command =
                Launcher.command("-c", folder.write("d2o.conf", config).toString());
        command.environment().merge("JAVA_OPTS", " " + javaOption, String::concat);
        return command;
    }

    /** As when installed: each class in a folder would take a descriptor to load. */
    private Path buildWithJar() throws IOException {
        Path build = Path.of(Launcher.command().environment().get("D2O_BUILD"));
        Path packed = Files.createDirectory(folder.resolve("build"));
        Files.copy(build.resolve("classpath"), packed.resolve("classpath"));
        String[] arguments = {"-c0f", packed + "/classes", "-C", build + "/classes", "."};
        assertThat(ToolProvider.findFirst("jar").orElseThrow().run(System.out, System.err, arguments))
                .isZero();
        return packed;
    }

    private static Programs.Running start(ProcessBuilder command) {
        Programs.Running server = Programs.start(command);
        server.awaitOutput("is ready to serve requests");
        return server;
    }

    private Reply evalAnew(String source) {
        return Curl.get(HTTP1, "http://127.0.0.1:" + port + "/eval", "--data-raw", source);
    }

    private static void eval(RawConnection client, String source) {
        client.send("POST /eval HTTP/1.1\r\nhost: a\r\ncontent-length: " + source.length() + "\r\n\r\n" + source);
        assertThat(client.readReply().status()).isEqualTo(200);
    }

    private static Reply get(RawConnection client, String path) {
        client.send("GET " + path + " HTTP/1.1\r\nhost: a\r\n\r\n");
        return client.readReply();
    }
}
