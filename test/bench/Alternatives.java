package bench;

import java.util.List;
import java.util.stream.DoubleStream;

/** Puts the same load on two paths of one server in turn, so that both run on the same compiled code. */
public record Alternatives(Testbed testbed, ServerUnderTest server, Load load) {
    private static final int ROUND_SECONDS = 2;

    /** The median requests per second of each path. */
    public record Rates(double first, double second) {}

    public Rates measure(Report report, String firstPath, String secondPath) {
        for (String path : List.of(firstPath, secondPath)) server.warmUp(load, path, testbed.size(60, 1));
        double[] first = new double[testbed.size(5, 1)];
        double[] second = new double[first.length];
        for (int round = 0; round < first.length; round++) {
            first[round] = rate(firstPath);
            second[round] = rate(secondPath);
        }
        report.note("%s, median of %d rounds of %d s", load.command(), first.length, ROUND_SECONDS);
        return new Rates(summarise(report, firstPath, first), summarise(report, secondPath, second));
    }

    private double rate(String path) {
        double rate = load.run(server.url(path), ROUND_SECONDS);
        if (rate == 0) throw new IllegalStateException(path + " gave no 2xx:\n" + server.log());
        return rate;
    }

    private static double summarise(Report report, String path, double[] rates) {
        double median = Figures.median(DoubleStream.of(rates));
        var spread = DoubleStream.of(rates).summaryStatistics();
        report.note("  %-8s %,9.0f req/s (%,.0f to %,.0f)", path, median, spread.getMin(), spread.getMax());
        return median;
    }
}
