package bench.scenario;

import bench.Figures;
import bench.Load;
import bench.Report;
import bench.Rig;
import bench.Scenario;
import bench.Subject;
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
    public void run(Rig rig, Report report) {
        Map<String, String> variables = Rails.environment();
        // Puma has gems and nio4r's extension of its own.
        Rig forPuma = rig.with(Map.of(
                "RUBYLIB", variables.get("RUBYLIB").replaceAll("[^:]*/nio4r-[^:]*:", ""),
                "SECRET_KEY_BASE", variables.get("SECRET_KEY_BASE")));
        String config = CONFIG.formatted(System.getProperty("user.name"), Rails.RACKUP);
        try (var puma = boot(report, () -> forPuma.puma(Rails.RACKUP));
                var d2o = boot(report, () -> rig.with(variables).d2o(config))) {
            warmUp(report, puma, rig.size(5, 1), 2);
            warmUp(report, d2o, rig.size(15, 1), rig.size(9, 2));
            int count = rig.size(3, 1);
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

    private static Subject boot(Report report, Supplier<Subject> starting) {
        long start = System.nanoTime();
        Subject server = starting.get();
        Reply page = Curl.get(Protocol.HTTP1, server.url("/"));
        if (page.status() != 200 || !page.body().contains("<h1>Hello, stranger</h1>")) {
            server.close();
            throw new IllegalStateException("%s did not serve the page:\n%s".formatted(server.name(), page));
        }
        report.note("%s: first page after %.1f s", server.name(), (System.nanoTime() - start) / 1e9);
        return server;
    }

    private static void warmUp(Report report, Subject server, int seconds, int steps) {
        String rates = IntStream.range(0, steps)
                .mapToObj(_ -> Long.toString(Math.round(Load.HTTP1.run(server.url("/"), seconds))))
                .collect(Collectors.joining(", "));
        report.note("%s: req/s in each %d s of load: %s", server.name(), seconds, rates);
    }
}
