package bench.scenario;

import bench.Report;
import bench.Scenario;
import bench.Testbed;
import d2o.testing.MockBackend;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.util.List;
import java.util.Random;
import java.util.zip.CRC32;
import java.util.zip.CheckedOutputStream;

/** The backend sends as fast as it may, so a server without back-pressure runs out of memory. */
public final class Relay implements Scenario {
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /relayed:
                    mruby.handler: |
                      ->(_env) { http_request("%1$s").join }
                  /through-ruby:
                    mruby.handler: |
                      copy = Struct.new(:body) do
                        def each
                          body.each { |chunk| yield chunk }
                        end
                      end
                      lambda do |_env|
                        status, headers, body = http_request("%1$s").join
                        [status, headers, copy.new(body)]
                      end
            """;
    private static final int MIB = 1 << 20;

    @Override
    public String description() {
        return "a large response through a Ruby handler to a reader held to 100 MiB/s, under -Xmx256m";
    }

    @Override
    public void run(Testbed testbed, Report report) throws Exception {
        int mebibytes = testbed.size(1024, 64);
        byte[] block = new byte[MIB];
        new Random(1).nextBytes(block);
        var sent = new CRC32();
        for (int i = 0; i < mebibytes; i++) sent.update(block);

        try (var backend = MockBackend.start(connection -> send(connection, block, mebibytes));
                var d2o = testbed.d2o(CONFIG.formatted(backend.url("/")), "-Xmx256m")) {
            for (String path : List.of("/relayed", "/through-ruby")) {
                for (String protocol : List.of("--http1.1", "--http2-prior-knowledge")) {
                    var received = new CRC32();
                    long bytes = download(d2o.url(path), protocol, received);
                    if (received.getValue() != sent.getValue()) {
                        throw new IllegalStateException("%s %s gave %d bytes that differ from those sent:\n%s"
                                .formatted(protocol, path, bytes, d2o.log()));
                    }
                    report.atLeast(protocol + " " + path + ", intact", (double) bytes / MIB, 1024, " MiB");
                }
            }
            report.note("peak resident memory: %d MiB", d2o.peakResidentBytes() / MIB);
        }
    }

    private static void send(MockBackend.Connection connection, byte[] block, int times) {
        connection.readHead();
        connection.send("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " + (long) times * MIB + "\r\n\r\n");
        for (int i = 0; i < times; i++) connection.send(block);
    }

    /** Returns the length of the body. */
    private static long download(String url, String protocol, CRC32 checksum) throws IOException {
        Process curl = new ProcessBuilder(
                        "curl", "-qsS", "--noproxy", "*", "--max-time", "300", "--limit-rate", "100M", protocol, url)
                .redirectError(Redirect.INHERIT)
                .start();
        try (var body = curl.getInputStream()) {
            return body.transferTo(new CheckedOutputStream(OutputStream.nullOutputStream(), checksum));
        }
    }
}
