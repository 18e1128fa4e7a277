package bench.scenario;

import bench.Figures;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import d2o.testing.Curl;
import d2o.testing.Protocol;
import d2o.testing.Rails;
import d2o.testing.Reply;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Each page has a token of its own, so the servers' answers are checked but not compared. */
public final class RailsPage implements Scenario {
    private static final String CONFIG = "user: %s\nhosts: {default: {paths: {/: {rack.app: \"%s\"}}}}";

    @Override
    public String description() {
        return "the Rails example's front page, with two forms and a new session, beside Puma on MRI";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        Map<String, String> variables = Rails.environment();
        // Puma has gems and nio4r's extension of its own.
        Testbed forPuma = testbed.with(Map.of(
                "RUBYLIB", variables.get("RUBYLIB").replaceAll("[^:]*/nio4r-[^:]*:", ""),
                "SECRET_KEY_BASE", variables.get("SECRET_KEY_BASE")));
        String config = CONFIG.formatted(System.getProperty("user.name"), Rails.RACKUP);
        try (var puma = boot(report, () -> forPuma.puma(Rails.RACKUP));
                var d2o = boot(report, () -> testbed.with(variables).d2o(config))) {
            warmUp(report, puma, testbed.size(5, 1), 2);
            warmUp(report, d2o, testbed.size(15, 1), testbed.size(9, 2));
            int count = testbed.size(3, 1);
            double[][] rates = new double[2][count];
            for (int round = 0; round < count; round++) {
                rates[0][round] = Load.HTTP1.run(d2o.url("/"), 3);
                rates[1][round] = Load.HTTP1.run(puma.url("/"), 3);
            }
            double ours = Figures.median(DoubleStream.of(rates[0]));
            double theirs = Figures.median(DoubleStream.of(rates[1]));
            report.note(
                    "then, median of %d rounds of 3 s: d2o %,.0f req/s, Puma %,.0f req/s, %.2fx",
                    count, ours, theirs, ours / theirs);
        }
    }

    private static ServerUnderTest boot(Report report, Supplier<ServerUnderTest> starting) {
        long start = System.nanoTime();
        ServerUnderTest server = starting.get();
        Reply page = Curl.get(Protocol.HTTP1, server.url("/"));
        if (page.status() != 200 || !page.body().contains("<h1>Hello, stranger</h1>")) {
            server.close();
            throw new IllegalStateException("%s did not serve the page:\n%s".formatted(server.name(), page));
        }
        report.note("%s: first page after %.1f s", server.name(), (System.nanoTime() - start) / 1e9);
        return server;
    }

    private static void warmUp(Report report, ServerUnderTest server, int seconds, int steps) {
        String rates = IntStream.range(0, steps)
                .mapToObj(_ -> Long.toString(Math.round(Load.HTTP1.run(server.url("/"), seconds))))
                .collect(Collectors.joining(", "));
        report.note("%s: req/s in each %d s of load: %s", server.name(), seconds, rates);
    }
}
