package bench.scenario;

import bench.Figures;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import d2o.testing.Curl;
import d2o.testing.Nginx;
import d2o.testing.Protocol;
import java.util.concurrent.CompletableFuture;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

public final class Metrics implements Scenario {
    private static final int ROUND_SECONDS = 2;
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /: {proxy.reverse.url: "%s"}
                  /metrics: {metrics: %s}
            """;

    @Override
    public String description() {
        return "the proxy with metrics: ON, scraped in every round, against without";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var nginx = Nginx.start("keepalive_requests 1000000000; return 200 hello;");
                var with = testbed.d2o(CONFIG.formatted(nginx.url("/"), "ON"));
                var without = testbed.d2o(CONFIG.formatted(nginx.url("/"), "OFF"))) {
            if (!scrape(with).contains("d2o_build_info")) throw new IllegalStateException("no metrics:\n" + with.log());
            with.warmUp(Load.HTTP1, "/", testbed.size(30, 1));
            without.warmUp(Load.HTTP1, "/", testbed.size(30, 1));
            double[] on = new double[testbed.size(9, 1)];
            double[] off = new double[on.length];
            for (int round = 0; round < on.length; round++) {
                on[round] = rate(with);
                off[round] = rate(without);
            }
            report.note("HTTP/1.1, %d rounds of %d s", on.length, ROUND_SECONDS);
            report.note(
                    "  median with metrics %,.0f req/s, without %,.0f",
                    Figures.median(DoubleStream.of(on)), Figures.median(DoubleStream.of(off)));
            // Neighbouring rounds share whatever else the machine was doing.
            double[] ratios = IntStream.range(0, on.length)
                    .mapToDouble(i -> on[i] / off[i])
                    .sorted()
                    .toArray();
            report.note("  the ratio in a round ranges from %.3f to %.3f", ratios[0], ratios[ratios.length - 1]);
            report.atLeast("with metrics to without", Figures.median(DoubleStream.of(ratios)), 0.95, "x");
        }
    }

    /** Both servers are asked for their metrics, since curl takes time from the load's core. */
    private static double rate(ServerUnderTest server) {
        var scraped = CompletableFuture.runAsync(() -> scrape(server));
        double rate = Load.HTTP1.run(server.url("/"), ROUND_SECONDS);
        scraped.join();
        if (rate == 0) throw new IllegalStateException("no 2xx:\n" + server.log());
        return rate;
    }

    private static String scrape(ServerUnderTest server) {
        return Curl.get(Protocol.HTTP1, server.url("/metrics")).body();
    }
}
