package d2o.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPOutputStream;

/** A real process with a heap of 256 MB, and a path for each way in which a client can make it hold memory. */
final class SmallHeapServer implements AutoCloseable {
    static final int BACKEND_CONNECTIONS = 600;
    static final int LARGE_BYTES = 1 << 20;

    /** The small socket buffers keep the kernel from holding what the server should have to. */
    private static final String CONFIG = """
            listen: {host: 127.0.0.1, port: %1$d, sndbuf: 131072}
            num-threads: 1
            send-timeout: 10
            ruby.client-left-timeout: 0
            proxy.max-connections: %4$d
            error-log.emit-request-errors: OFF
            hosts:
              default:
                paths:
                  /status: {status: ON}
                  /files: {file.dir: %2$s, file.send-compressed: gunzip}
                  /compressed: {file.dir: %2$s, compress: ON}
                  /backend: {proxy.reverse.url: "%3$s"}
                  /page:
                    error-log.emit-request-errors: ON
                    mruby.handler: |
                      require "esi.rb"
                      ESI.new(lambda do |env|
                        source, count = env["QUERY_STRING"].split(",")
                        [200, { "content-type" => "text/html" }, ["<esi:include src='#{source}'/>" * count.to_i]]
                      end)
                  /:
                    mruby.handler: |
                      lambda do |env|
                        case env["PATH_INFO"]
                        when "/sleep" then sleep 600
                        when "/read" then nil while env["rack.input"].read(65_536)
                        when "/keep"
                          nil while env["rack.input"].read(65_536)
                          next [200, {}, Enumerator.new { |body| body << "kept"; sleep 600 }]
                        when "/nested" then next [200, { "content-type" => "text/html" }, ["<esi:include src='/nested'/>"]]
                        when "/large" then next [200, {}, ["x" * %5$d]]
                        end
                        [200, {}, ["hello"]]
                      end
            """;

    private final Scratch folder = Scratch.create();
    private final Path bomb = folder.resolve("bomb.gz");
    private final int port = Programs.freePort();
    private final MockBackend backend = MockBackend.start(this::answer);
    private final Path config;
    private final Programs.Running program;

    SmallHeapServer() {
        folder.write("large.txt", "x".repeat(LARGE_BYTES));
        folder.write("small.txt", "0123456789".repeat(100));
        writeGzipOfZeros(bomb, 300);
        config = folder.write(
                "d2o.conf", CONFIG.formatted(port, folder.path(), backend.url("/"), BACKEND_CONNECTIONS, LARGE_BYTES));
        ProcessBuilder command = Launcher.command("-c", config.toString());
        command.environment().merge("JAVA_OPTS", " -Xmx256m", String::concat);
        program = Programs.start(command);
        program.awaitOutput("is ready to serve requests");
    }

    RawConnection connect() {
        return RawConnection.to(port);
    }

    static String head(String method, String path, String... fields) {
        StringBuilder head = new StringBuilder(method + " " + path + " HTTP/1.1\r\nhost: site\r\n");
        for (String field : fields) head.append(field).append("\r\n");
        return head + "\r\n";
    }

    Reply get(String path, String... fields) {
        try (var client = connect()) {
            client.send(head("GET", path, fields));
            return client.readReply();
        }
    }

    void assertServesOthers() {
        assertThat(get("/").body()).isEqualTo("hello");
    }

    long counter(String name) {
        JsonElement count = JsonParser.parseString(
                        get("/status/json?show=events").body())
                .getAsJsonObject()
                .get(name);
        return count == null ? 0 : count.getAsLong();
    }

    void reloadWith(String yaml) {
        folder.write("d2o.conf", yaml.replace("SELF", config.toString()));
        program.signal("HUP");
    }

    void awaitLog(String text) {
        program.awaitOutput(text);
    }

    String log() {
        return program.output();
    }

    @Override
    public void close() {
        program.close();
        backend.close();
        folder.close();
    }

    private void answer(MockBackend.Connection connection) throws IOException {
        String path = connection.readHead().split(" ")[1];
        String ok = "HTTP/1.1 200 OK\r\nconnection: close\r\n";
        switch (path) {
            case "/large" -> {
                connection.send(ok + "\r\n");
                byte[] piece = new byte[16 * 1024];
                for (int sent = 0; sent < LARGE_BYTES; sent += piece.length) connection.send(piece);
            }
            case "/bomb" -> {
                connection.send(ok + "content-encoding: gzip\r\n\r\n");
                connection.send(Files.readAllBytes(bomb));
            }
            default -> connection.awaitClose();
        }
    }

    /** Gzip members may follow one another, which spares compressing it all. */
    private static void writeGzipOfZeros(Path file, int mebibytes) {
        var member = new ByteArrayOutputStream();
        try (var out = Files.newOutputStream(file)) {
            try (var gzip = new GZIPOutputStream(member)) {
                gzip.write(new byte[10 << 20]);
            }
            for (int i = 0; i < mebibytes; i += 10) member.writeTo(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
