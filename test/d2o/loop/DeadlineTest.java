package d2o.loop;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

class DeadlineTest {
    private static final Duration SECOND = Duration.ofSeconds(1);
    private static final Duration HOUR = Duration.ofHours(1);

    private final BlockingQueue<String> expired = new LinkedBlockingQueue<>();

    @Test
    void onlyTheLatestLimitOfARunningDeadlineCounts() throws InterruptedException {
        try (var platform = new Platform(IoTransport.NIO, 1, System.err::println)) {
            Loop loop = platform.loops().getFirst();
            loop.execute(() -> {
                Deadline cancelled = started(loop, "cancelled", SECOND);
                started(loop, "plain", SECOND);
                started(loop, "stopped", SECOND).stop();
                started(loop, "put off", Duration.ZERO).restart(HOUR);
                started(loop, "brought forward", HOUR).restart(Duration.ZERO);
                started(loop, "last", SECOND.plusMillis(100));
                cancelled.cancel();
            });

            assertThat(expired.poll(30, SECONDS)).isEqualTo("brought forward");
            assertThat(expired.poll(30, SECONDS)).isEqualTo("plain");
            assertThat(expired.poll(30, SECONDS)).isEqualTo("last");
        }
    }

    private Deadline started(Loop loop, String name, Duration limit) {
        Deadline deadline = new Deadline(loop, () -> expired.add(name));
        deadline.restart(limit);
        return deadline;
    }
}
