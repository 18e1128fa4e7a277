package bench.scenario;

import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import bench.client.CheckedRequest;
import bench.client.Http1Connection;
import bench.client.Http2Connection;
import bench.client.OpenConnections;
import d2o.testing.Await;
import d2o.testing.Curl;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The sizes are large enough for their own cost to outweigh what every request or reload costs, which would hide a
 * curve. Each trial has a new server and weighs its heap first, as what earlier work left in pools would be used again
 * or let go meanwhile. The two sizes are timed in turn, so that both meet code that is compiled equally far.
 */
public final class Scaling implements Scenario {
    private static final String HOSTS_FROM_FILE = "hosts: !file %s\n";
    private static final String CONFIG = """
            max-connections: 100000
            http1-request-timeout: 0
            http1-request-io-timeout: 0
            hosts:
              default:
                paths:
                  /files: {file.dir: %1$s}
                  /private:
                    mruby.handler: |
                      require "htpasswd.rb"
                      Htpasswd.new("%1$s/users", "staff")
                    file.dir: %1$s
                  /page:
                    mruby.handler: |
                      require "esi.rb"
                      ESI.new(lambda do |env|
                        tags = Array.new(env["QUERY_STRING"].to_i) { "<esi:include src='#{env["PATH_INFO"]}?#{_1}'/>" }
                        [200, { "content-type" => "text/html" }, tags]
                      end, max_includes: 1000, timeout: 60)
                  /:
                    mruby.handler: |
                      waiting = 0
                      lambda do |env|
                        case env["PATH_INFO"]
                        when "/waiting" then next [200, {}, [waiting.to_s]]
                        when "/read" then nil while env["rack.input"].read(65_536)
                        when "/never"
                          begin
                            waiting += 1
                            sleep 3600
                          ensure
                            waiting -= 1
                          end
                        end
                        [200, {}, ["x"]]
                      end
            """;
    private static final String SHA1_OF_SECRET = "{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=";
    private static final String USER0_AND_SECRET = "Basic dXNlcjA6c2VjcmV0";
    private static final CheckedRequest SMALL_FILE = CheckedRequest.get("/files/small", "x");
    private static final double ABOUT_TEN = 12.5;

    /** Less than this is noise, and no base for a ratio. */
    private static final long LEAST_HEAP_BYTES = 200_000;

    private static final List<Trial> TRIALS =
            List.of(Trials::passwordLines, Trials::includes, Trials::body, Trials::connections, Trials::streams);

    private interface Trial {
        void run(Trials trials) throws Exception;
    }

    private interface Work {
        void run(int size) throws Exception;
    }

    /** Brings the server to where it holds the most for this size, until the result is closed. */
    private interface Hold {
        AutoCloseable at(int size) throws Exception;
    }

    @Override
    public String description() {
        return "what ten times the size costs in time and in live heap";
    }

    @Override
    public void run(Testbed testbed, Report report) throws Exception {
        try (var folder = Scratch.create()) {
            folder.write("small", "x");
            folder.write("large", "x".repeat(200_000));
            folder.write("users", "");
            String routing = HOSTS_FROM_FILE.formatted(folder.write("hosts", hosts(1, 1, folder)));
            try (var d2o = testbed.d2o(routing)) {
                var trials = new Trials(testbed, report, d2o, folder);
                trials.config("paths", 2000, size -> hosts(1, size, folder));
                trials.config("hosts", 1000, size -> hosts(size, 1, folder));
            }
            for (Trial trial : TRIALS) {
                try (var d2o = testbed.d2o(CONFIG.formatted(folder.path()))) {
                    trial.run(new Trials(testbed, report, d2o, folder));
                }
            }
        }
    }

    /** The last host and the last path are the ones that get requests. */
    private static String hosts(int hosts, int paths, Scratch folder) {
        String routes = lines(paths, i -> "    /%05d: {file.dir: %s}".formatted(paths - 1 - i, folder.path()));
        return lines(hosts, i -> "host%05d.example:\n  paths:\n%s".formatted(hosts - 1 - i, routes));
    }

    private static String lines(int count, IntFunction<String> line) {
        return IntStream.range(0, count).mapToObj(line).collect(Collectors.joining("\n", "", "\n"));
    }

    private record Trials(Testbed testbed, Report report, ServerUnderTest d2o, Scratch folder) {
        void config(String what, int usual, IntFunction<String> hosts) throws Exception {
            Work write = size -> folder.write("hosts", hosts.apply(size));
            Work load = size -> {
                write.run(size);
                d2o.reload();
            };
            time(what + ", loading", usual, write, _ -> d2o.reload());
            time(
                    what + ", 10,000 requests",
                    usual,
                    load,
                    _ -> h2load(10_000, "/00000/small", "-m100", "-H:authority: host00000.example"));
            heap(what, usual, size -> {
                load.run(size);
                return () -> {};
            });
        }

        void passwordLines() throws Exception {
            Work logIn = _ -> h2load(500, "/private/small", "-m10", "-Hauthorization: " + USER0_AND_SECRET);
            Work write = size -> {
                folder.write("users", lines(size, i -> "user" + i + ":" + SHA1_OF_SECRET));
                logIn.run(size);
            };
            heap("password lines", 10_000, size -> {
                write.run(size);
                return () -> {};
            });
            time("password lines, 500 requests", 10_000, write, logIn);
        }

        void includes() throws Exception {
            int pages = 10;
            heap("includes", 20, size -> {
                awaitWaiting(0);
                var connection = new Http2Connection(port());
                for (int i = 0; i < pages; i++) connection.start("/page/never?" + size);
                awaitWaiting(pages * size);
                return connection;
            });
            time("includes, 10 pages", 100, size -> h2load(10, "/page/fragment?" + size));
        }

        void body() throws Exception {
            heap("MiB of body", 20, this::uploadAllButOneByte);
            time("MiB of body", 20, size -> {
                try (RawConnection client = uploadAllButOneByte(size)) {
                    client.send("x");
                    if (client.readReply().status() != 200) throw new IllegalStateException(d2o.log());
                }
            });
        }

        void connections() throws Exception {
            Hold open = size -> {
                var clients = new OpenConnections();
                clients.grow(size, Http1Connection::new, port(), SMALL_FILE);
                return clients;
            };
            heap("connections", 1000, open);
            time("connections", 1000, size -> open.at(size).close());
        }

        void streams() throws Exception {
            String what = "streams on a 200 KB file";
            heap(what, 1000, size -> {
                var clients = new OpenConnections();
                clients.grow(Math.ceilDiv(size, 100), Http2Connection::new, port(), SMALL_FILE);
                for (int i = 0; i < size; i++)
                    clients.connections().get(i / 100).start("/files/large");
                return clients;
            });
            time(what, 1000, size -> h2load(size, "/files/large", "-m100", "-c" + Math.ceilDiv(size, 100)));
        }

        private void time(String what, int usual, Work work) throws Exception {
            time(what, usual, _ -> {}, work);
        }

        private void time(String what, int usual, Work setUp, Work work) throws Exception {
            int size = testbed.size(usual, usual / 20);
            double small = Double.MAX_VALUE;
            double large = Double.MAX_VALUE;
            for (int round = testbed.size(4, 1); round > 0; round--) {
                small = Math.min(small, millis(size, setUp, work));
                large = Math.min(large, millis(10 * size, setUp, work));
            }
            judge(
                    "%s: %,d take %.0f ms, %,d take %.0f ms".formatted(what, size, small, 10 * size, large),
                    large / small);
        }

        private static double millis(int size, Work setUp, Work work) throws Exception {
            setUp.run(size);
            long began = System.nanoTime();
            work.run(size);
            return (System.nanoTime() - began) / 1e6;
        }

        private void heap(String what, int usual, Hold hold) throws Exception {
            int size = testbed.size(usual, usual / 20);
            heapAt(1, hold); // The first use loads code.
            long base = heapAt(1, hold);
            long small = heapAt(size, hold) - base;
            long large = heapAt(10 * size, hold) - base;
            judge(
                    "%s: %,d add %.2f MB, %,d add %.2f MB".formatted(what, size, small / 1e6, 10 * size, large / 1e6),
                    (double) Math.max(large, LEAST_HEAP_BYTES) / Math.max(small, LEAST_HEAP_BYTES));
        }

        private long heapAt(int size, Hold hold) throws Exception {
            try (var _ = hold.at(size)) {
                return d2o.liveHeapBytes();
            }
        }

        private void judge(String figures, double ratio) {
            report.atMost(figures, ratio, ABOUT_TEN, "x");
        }

        private RawConnection uploadAllButOneByte(int mebibytes) {
            var client = RawConnection.to(port());
            client.send("POST /read HTTP/1.1\r\nhost: site\r\ncontent-length: " + ((mebibytes << 20) + 1) + "\r\n\r\n");
            byte[] mebibyte = new byte[1 << 20];
            for (int i = 0; i < mebibytes; i++) client.send(mebibyte);
            return client;
        }

        private void awaitWaiting(int count) {
            Await.until(
                    count + " waiting includes",
                    () -> Curl.get(Protocol.HTTP1, d2o.url("/waiting")).body().equals("" + count));
        }

        private void h2load(int requests, String path, String... options) throws IOException {
            var command = new ProcessBuilder("h2load", "-n" + requests, d2o.url(path));
            command.command().addAll(List.of(options));
            String output = Programs.run(command).orFail();
            if (Load.successesOfH2load(output) != requests || !output.contains(" 0 failed")) {
                throw new IOException("not every request succeeded:\n" + output + d2o.log());
            }
        }

        private int port() {
            return URI.create(d2o.url("/")).getPort();
        }
    }
}
