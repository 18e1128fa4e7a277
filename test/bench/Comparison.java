package bench;

import d2o.testing.Curl;
import d2o.testing.Reply;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Puts the same load on d2o and on its peers in turn, so that whatever else the machine does slows all alike. */
public record Comparison(Testbed testbed, ServerUnderTest d2o, ServerUnderTest peer, String path, RequestMix mix) {
    private static final int ROUND_SECONDS = 2;

    /** Every request is a bare GET of {@code path}. */
    public Comparison(Testbed testbed, ServerUnderTest d2o, ServerUnderTest peer, String path) {
        this(testbed, d2o, peer, path, null);
    }

    /** For the loads that wrk makes. */
    public Comparison(Testbed testbed, ServerUnderTest d2o, ServerUnderTest peer, RequestMix mix) {
        this(testbed, d2o, peer, "/", mix);
    }

    private record Round(double rate, double busy) {}

    /** Every load comes before any is measured, as a server compiled for one protocol alone would look too good. */
    public Comparison warmUp(Load... loads) {
        for (Load load : loads) {
            d2o.warmUp(load, path, testbed.size(60, 1), options());
            load.run(peer.url(path), 1, options());
        }
        return this;
    }

    /** For a scenario that needs longer than usual to reach its speed. */
    public void warmUp(Report report, Load load, int seconds) {
        report.note("d2o is first warmed up for %d s more than usual", seconds);
        load.run(d2o.url(path), seconds);
    }

    /**
     * Reports the ratio of the median rates against {@code target}.
     *
     * @param others servers that can do the same work, and that the target does not refer to
     * @return the peer's rate
     */
    public double measure(Report report, String what, double target, Load load, ServerUnderTest... others) {
        Map<ServerUnderTest, Double> rates = rates(report, load, others);
        report.ratio(what, peer.name(), rates.get(d2o) / rates.get(peer), target);
        return rates.get(peer);
    }

    /** As {@link #measure}, for work that has no target. */
    public void describe(Report report, String what, Load load) {
        Map<ServerUnderTest, Double> rates = rates(report, load);
        report.note("%s, d2o to %s: %.3fx", what, peer.name(), rates.get(d2o) / rates.get(peer));
    }

    private Map<ServerUnderTest, Double> rates(Report report, Load load, ServerUnderTest... others) {
        Map<ServerUnderTest, List<Round>> rounds = new LinkedHashMap<>();
        for (ServerUnderTest server : List.of(d2o, peer)) rounds.put(server, new ArrayList<>());
        for (ServerUnderTest server : others) rounds.put(server, new ArrayList<>());
        rounds.keySet().forEach(server -> requireTheSameAnswer(load, server));
        int count = testbed.size(5, 1);
        for (int round = 0; round < count; round++) {
            rounds.forEach((server, results) -> results.add(measure(load, server)));
        }
        report.note("%s, median of %d rounds of %d s", load.command(), count, ROUND_SECONDS);
        Map<ServerUnderTest, Double> rates = new LinkedHashMap<>();
        rounds.forEach((server, results) -> rates.put(server, summarise(report, server, results)));
        return rates;
    }

    private void requireTheSameAnswer(Load load, ServerUnderTest server) {
        List<Reply> expected = sample(load, peer);
        List<Reply> replies = sample(load, server);
        for (int i = 0; i < expected.size(); i++) requireTheSame(expected.get(i), replies.get(i), server);
    }

    private List<Reply> sample(Load load, ServerUnderTest server) {
        return mix == null ? List.of(Curl.get(load.protocol(), server.url(path))) : mix.sample(server);
    }

    private String[] options() {
        return mix == null ? new String[0] : mix.wrkOptions();
    }

    private void requireTheSame(Reply expected, Reply reply, ServerUnderTest server) {
        if (expected.status() != 200 || reply.status() != 200 || !Arrays.equals(expected.bytes(), reply.bytes())) {
            throw new IllegalStateException("expected the same 200 from %s and %s, got:\n%s\nand:\n%s"
                    .formatted(peer.name(), server.name(), expected, reply));
        }
    }

    private Round measure(Load load, ServerUnderTest server) {
        long cpuBefore = server.cpuTime().toNanos();
        long start = System.nanoTime();
        double rate = load.run(server.url(path), ROUND_SECONDS, options());
        if (rate == 0) throw new IllegalStateException(server.name() + " gave no 2xx:\n" + server.log());
        return new Round(rate, (double) (server.cpuTime().toNanos() - cpuBefore) / (System.nanoTime() - start));
    }

    /** Returns the median rate. A server that is far from busy was held back by the load generator. */
    private static double summarise(Report report, ServerUnderTest server, List<Round> rounds) {
        double rate = Figures.median(rounds.stream().mapToDouble(Round::rate));
        double busy = Figures.median(rounds.stream().mapToDouble(Round::busy));
        double micros = Figures.median(rounds.stream().mapToDouble(round -> 1e6 * round.busy() / round.rate()));
        var spread = rounds.stream().mapToDouble(Round::rate).summaryStatistics();
        report.note(
                "  %-8s %,9.0f req/s (%,.0f to %,.0f), its core %.0f%% busy, %,.1f µs of CPU a request",
                server.name(), rate, spread.getMin(), spread.getMax(), 100 * busy, micros);
        return rate;
    }
}
