package bench.scenario;

import bench.Comparison;
import bench.Figures;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import bench.Workloads;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.DoubleStream;

public final class Latency implements Scenario {
    @Override
    public String description() {
        return "the Ruby handler's 99th percentile over h2c, at half of H2O's peak rate";
    }

    @Override
    public void run(Testbed testbed, Report report) throws IOException {
        try (var work = new Workloads();
                var d2o = testbed.d2o(work.config());
                var h2o = testbed.h2o(work.config())) {
            new Comparison(testbed, d2o, h2o, Workloads.HELLO).warmUp(Load.H2C);
            double rate = Load.H2C.run(h2o.url(Workloads.HELLO), testbed.size(4, 1)) / 2;
            double[] ours = new double[testbed.size(3, 1)];
            double[] theirs = new double[ours.length];
            for (int round = 0; round < ours.length; round++) {
                ours[round] = p99Millis(d2o, rate, testbed.size(5, 1));
                theirs[round] = p99Millis(h2o, rate, testbed.size(5, 1));
            }
            double d2oMillis = Figures.median(DoubleStream.of(ours));
            double h2oMillis = Figures.median(DoubleStream.of(theirs));
            report.note(
                    "at %,.0f req/s, median of %d rounds: d2o %.2f ms, H2O %.2f ms",
                    rate, ours.length, d2oMillis, h2oMillis);
            report.atMost("p99, d2o to H2O", d2oMillis / h2oMillis, 2, "x");
        }
    }

    /** h2load logs each request's start, status and microseconds. */
    private static double p99Millis(ServerUnderTest server, double rate, int seconds) throws IOException {
        int connections = 50;
        try (var folder = Scratch.create()) {
            Path log = folder.resolve("requests");
            double reached = Load.H2C.run(
                    server.url(Workloads.HELLO), seconds, "--rps=" + (int) (rate / connections), "--log-file=" + log);
            if (reached < 0.9 * rate)
                throw new IllegalStateException("%s kept up only %,.0f req/s".formatted(server.name(), reached));
            try (var lines = Files.lines(log)) {
                long[] micros = lines.mapToLong(line -> Long.parseLong(line.substring(line.lastIndexOf('\t') + 1)))
                        .sorted()
                        .toArray();
                return micros[(int) (0.99 * micros.length)] / 1e3;
            }
        }
    }
}
