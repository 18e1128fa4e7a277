package bench.scenario;

import static bench.FeatureServers.LARGE;
import static bench.FeatureServers.SMALL;
import static bench.FeatureServers.page;

import bench.CpuComparison;
import bench.CpuComparison.Side;
import bench.FeatureServers;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import bench.client.Requests;

public final class ScriptFeatures implements Scenario {
    @Override
    public String description() {
        return "the CPU time of subrequests, access rules, the bundled handlers, H2O::Store and H2O::Redis";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var servers = new FeatureServers(testbed);
                var d2o = servers.d2o();
                var onRedis = servers.d2oWithStoreOnRedis();
                var h2o = servers.h2o();
                var nginx = servers.nginx()) {
            var table = new CpuComparison(d2o);
            for (int size : new int[] {SMALL, LARGE}) {
                table.add(
                        "H2O.next adds a header, %,d bytes".formatted(size),
                        nginx,
                        server -> file(server, "/next", size).expecting("x-served-by", "edge"));
                String edited = page(size).replace("</ul>", "</ul><hr>");
                table.add(
                        "Substitute, %,d bytes".formatted(size),
                        nginx,
                        server -> new Requests(server.url("/substitute/" + size + ".html"), edited));
            }
            table.add("acl of 3 rules", h2o, server -> file(server, "/acl/3", SMALL));
            table.add("acl of 300 rules", h2o, server -> file(server, "/acl/300", SMALL));
            table.add("DoSDetector", h2o, server -> file(server, "/dos", SMALL));
            table.add(
                    "CORS",
                    nginx,
                    server ->
                            file(server, "/cors", SMALL).expecting("access-control-allow-origin", "https://shop.test"));
            table.add(
                    "RateLimit",
                    nginx,
                    server -> file(server, "/limit", SMALL).expecting("ratelimit-limit", "100000000"));
            table.add("A session in H2O::Store", nginx, server -> new Requests(server.url("/session"), "ann"));
            for (int size : new int[] {20, 100_000}) {
                String what = ", set and get %,d bytes".formatted(size);
                table.add("H2O::Store" + what, nginx, server -> setAndGet(server, "/store", size));
                table.add("H2O::Redis" + what, nginx, server -> setAndGet(server, "/redis", size));
                table.add(
                        "H2O::Store on Redis" + what,
                        new Side(onRedis, setAndGet(onRedis, "/store", size)),
                        new Side(nginx, setAndGet(nginx, "/redis", size)));
            }
            table.measure(testbed, report);
        }
    }

    private static Requests file(ServerUnderTest server, String path, int size) {
        return new Requests(server.url(path + "/" + size + ".html"), page(size));
    }

    private static Requests setAndGet(ServerUnderTest server, String path, int size) {
        return new Requests(server.url(path + "/set?" + size), Integer.toString(size));
    }
}
