package d2o.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.metrics.Counters;
import d2o.testing.Await;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StreamErrorLogTest {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    @Test
    void aClientsTextCannotPassForAnEntry() {
        try (var log = new StreamErrorLog(out)) {
            log.log("café\r\nforged \u001b[2J\u009b\tend\n");
        }
        assertThat(out.toString(UTF_8)).isEqualTo("café\\x0d\n  forged \\x1b[2J\\x9b\tend\n");
    }

    @Test
    void cutsAHugeEntry() {
        try (var log = new StreamErrorLog(out)) {
            log.log("x".repeat(65_546));
        }
        assertThat(out.toString(UTF_8)).isEqualTo("x".repeat(65_536) + "... (10 more characters)\n");
    }

    @Test
    void writesWithoutBeingClosedAlsoAfterSleeping() throws InterruptedException {
        try (var log = new StreamErrorLog(out)) {
            for (int i = 0; i < 12; i++) {
                String entry = "entry " + i;
                log.log(entry);
                Await.until(entry, () -> out.toString(UTF_8).endsWith(entry + "\n"));
                Thread.sleep(i);
            }
        }
        assertThat(out.toString(UTF_8)).hasLineCount(12);
    }

    @Test
    void keepsEachThreadsEntriesWholeAndInOrder() throws InterruptedException {
        try (var log = new StreamErrorLog(out)) {
            List<Thread> threads = IntStream.range(0, 4)
                    .mapToObj(id -> Thread.startVirtualThread(() -> entries(id).forEach(log::log)))
                    .toList();
            for (Thread thread : threads) thread.join();
        }
        for (int id = 0; id < 4; id++) {
            String prefix = id + " ";
            assertThat(out.toString(UTF_8)
                            .lines()
                            .filter(line -> line.startsWith(prefix))
                            .toList())
                    .isEqualTo(entries(id));
        }
    }

    @Test
    void aStalledStreamCostsEntriesWhichAreCountedAndReported() {
        var flowing = new CompletableFuture<Void>();
        var stalled = new ByteArrayOutputStream() {
            @Override
            public void flush() {
                flowing.join();
            }
        };
        var counters = new Counters();
        String entry = "x".repeat(10_000);
        int sent = 2 * LogWriter.CAPACITY_BYTES / entry.length();
        try (var log = new StreamErrorLog(stalled)) {
            log.countDropsIn(counters);
            for (int i = 0; i < sent; i++) log.log(entry);
            flowing.complete(null);
            Await.until("the report", () -> stalled.toString(UTF_8).contains("the log cannot keep up"));
        }
        long dropped = counters.named("error-log.dropped").sum();
        assertThat(dropped).isPositive();
        assertThat(stalled.toString(UTF_8).lines().filter(entry::equals).count())
                .isEqualTo(sent - dropped);
        assertThat(stalled.toString(UTF_8).lines().filter(line -> !line.equals(entry)))
                .containsExactly("error-log: dropped " + dropped + ": the log cannot keep up");
    }

    private static List<String> entries(int id) {
        return IntStream.range(0, 5000).mapToObj(i -> id + " " + i).toList();
    }
}
