package bench.scenario;

import static bench.FeatureServers.LARGE;
import static bench.FeatureServers.SMALL;
import static bench.FeatureServers.page;
import static java.util.stream.Collectors.joining;

import bench.CpuComparison;
import bench.CpuComparison.Side;
import bench.FeatureServers;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import bench.client.Echoes;
import bench.client.Requests;
import java.util.stream.IntStream;

public final class Bodies implements Scenario {
    @Override
    public String description() {
        return "the CPU time of streamed bodies, uploads, WebSocket messages, compression and FastCGI";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var servers = new FeatureServers(testbed);
                var d2o = servers.d2o();
                var h2o = servers.h2o();
                var nginx = servers.nginx()) {
            var table = new CpuComparison(d2o);
            for (int count : new int[] {10, 10_000}) {
                String rows = numbered(count, "%d,tea,4.50\n");
                table.add(
                        "A body of %,d chunks".formatted(count),
                        h2o,
                        server -> new Requests(server.url("/chunks?" + count), rows));
            }
            String events = numbered(1000, "event: price\nid: %d\ndata: tea costs 4.50\n\n");
            table.add("1,000 server-sent events", nginx, server -> new Requests(server.url("/events?1000"), events));
            for (int size : new int[] {1000, 20_000_000}) {
                String what = "An upload of %,d bytes, ".formatted(size);
                table.add(what + "read whole", h2o, server -> Requests.uploading(server.url("/upload"), size));
                table.add(what + "proxied", nginx, server -> Requests.uploading(server.url("/proxy/sink"), size));
            }
            for (int size : new int[] {20, 65_536}) {
                table.add(
                        "A WebSocket echo of %,d bytes".formatted(size),
                        nginx,
                        server -> new Echoes(server.url("/echo"), size));
            }
            for (int size : new int[] {SMALL, LARGE}) {
                String what = ", %,d bytes".formatted(size);
                table.add("gzip" + what, h2o, server -> compressed(server, "gzip", size));
                table.add("Brotli" + what, nginx, server -> compressed(server, "br", size));
                table.add(
                        "Zstandard" + what,
                        new Side(d2o, compressed(d2o, "zstd", size)),
                        new Side("H2O's gzip", h2o, compressed(h2o, "gzip", size)));
                table.add(
                        "php-fpm" + what,
                        nginx,
                        server -> new Requests(server.url("/php/a.php?" + size), "x".repeat(size)));
            }
            table.measure(testbed, report);
        }
    }

    private static String numbered(int count, String format) {
        return IntStream.range(0, count).mapToObj(format::formatted).collect(joining());
    }

    private static Requests compressed(ServerUnderTest server, String coding, int size) {
        return new Requests(server.url("/compressed/" + size + ".html"), page(size)).accepting(coding);
    }
}
