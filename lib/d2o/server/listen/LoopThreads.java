package d2o.server.listen;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import d2o.config.Node;
import d2o.loop.Loop;
import d2o.os.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The value of {@code num-threads}.
 *
 * @param cpus one for each loop, or none if the loops may run anywhere
 */
public record LoopThreads(int count, List<Cpu> cpus) {
    record Cpu(Node where, int id) {}

    private static final int MAX = 1024;
    private static final Pattern RANGE = Pattern.compile("(\\d{1,4})(?:-(\\d{1,4}))?");

    static LoopThreads parse(Node node) {
        if (!node.isSequence()) return new LoopThreads(node.intBetween(1, MAX), List.of());
        List<Cpu> cpus = new ArrayList<>();
        for (Node item : node.items()) {
            Matcher range = RANGE.matcher(item.text());
            if (!range.matches()) throw item.expected("the number of a CPU, or a range such as 0-3");
            int first = Integer.parseInt(range.group(1));
            int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
            if (last < first || last >= MAX) throw item.expected("CPUs in rising order and below " + MAX);
            for (int id = first; id <= last; id++) cpus.add(new Cpu(item, id));
        }
        if (cpus.isEmpty()) throw node.error("the list is empty");
        return new LoopThreads(cpus.size(), List.copyOf(cpus));
    }

    public boolean isSameAs(LoopThreads other) {
        return count == other.count && ids().equals(other.ids());
    }

    private List<Integer> ids() {
        return cpus.stream().map(Cpu::id).toList();
    }

    public void pin(List<Loop> loops) {
        for (int i = 0; i < cpus.size(); i++) {
            Cpu cpu = cpus.get(i);
            Throwable failure = loops.get(i)
                    .eventLoop()
                    .submit(() -> pinThisThread(cpu.id()))
                    .awaitUninterruptibly()
                    .cause();
            if (failure != null)
                throw cpu.where()
                        .error("cannot run on CPU " + cpu.id() + ": " + failure.getMessage())
                        .in("num-threads");
        }
    }

    private static int pinThisThread(int cpu) throws IOException {
        long[] mask = new long[MAX / Long.SIZE];
        mask[cpu / Long.SIZE] = 1L << (cpu % Long.SIZE);
        try (Arena arena = Arena.ofConfined()) {
            return Libc.call("sched_setaffinity", 0, (long) MAX / Byte.SIZE, arena.allocateFrom(JAVA_LONG, mask));
        }
    }
}
