package bench;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.DoubleStream;

/**
 * A table of operations, each with the CPU time that it takes in d2o and in a peer. Unlike a rate, that time can be
 * compared even where the client or the backend is slower than the servers.
 */
public final class CpuComparison {
    private static final int WARM_UP_SECONDS = 2;

    /** A server's first row also warms up what all requests share. */
    private static final int FIRST_WARM_UP_SECONDS = 10;

    private static final long IDLE_COMPILER_MILLIS = 30;

    public record Side(String name, ServerUnderTest server, Operation operation) {
        public Side(ServerUnderTest server, Operation operation) {
            this(server.name(), server, operation);
        }

        /** Without the time of the JVM's compilers, for which a table of this size leaves no time to finish. */
        private double microseconds() {
            long before = server.cpuTime().minus(server.compilerTime()).toNanos();
            long count = operation.repeat(1);
            if (count == 0) throw new IllegalStateException(name + " finished nothing:\n" + server.log());
            return (server.cpuTime().minus(server.compilerTime()).toNanos() - before) / 1e3 / count;
        }

        private void warmUp(int maxSeconds) {
            for (int spent = 0; spent < maxSeconds; spent++) {
                var before = server.compilerTime();
                operation.repeat(1);
                if (server.compilerTime().minus(before).toMillis() < IDLE_COMPILER_MILLIS) return;
            }
        }
    }

    private record Row(String what, Side d2o, Side peer, DoubleStream.Builder own, DoubleStream.Builder other) {}

    private final ServerUnderTest d2o;
    private final List<Row> rows = new ArrayList<>();

    public CpuComparison(ServerUnderTest d2o) {
        this.d2o = d2o;
    }

    public void add(String what, ServerUnderTest peer, Function<ServerUnderTest, Operation> operation) {
        add(what, new Side(d2o, operation.apply(d2o)), new Side(peer, operation.apply(peer)));
    }

    public void add(String what, Side own, Side peer) {
        own.operation().check();
        peer.operation().check();
        rows.add(new Row(what, own, peer, DoubleStream.builder(), DoubleStream.builder()));
    }

    /** Every row is warmed up before any is measured, as a server compiled for one alone would look too good. */
    public void measure(Testbed testbed, Report report) {
        Set<ServerUnderTest> started = new HashSet<>();
        for (Row row : rows) {
            int seconds = started.add(row.d2o().server()) ? FIRST_WARM_UP_SECONDS : WARM_UP_SECONDS;
            row.d2o().warmUp(testbed.size(seconds, 0));
        }
        int rounds = testbed.size(3, 1);
        for (int round = 0; round < rounds; round++) {
            for (Row row : rows) {
                row.own().add(row.d2o().microseconds());
                row.other().add(row.peer().microseconds());
            }
        }
        report.note("µs of the server's CPU for each, median of %d rounds of 1 s; above 1x, d2o is faster", rounds);
        for (Row row : rows) {
            double own = Figures.median(row.own().build());
            double other = Figures.median(row.other().build());
            report.note(
                    "  %-46s d2o %,8.1f  %-11s %,8.1f  %5.2fx",
                    row.what(), own, row.peer().name(), other, other / own);
        }
    }
}
