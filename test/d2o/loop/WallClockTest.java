package d2o.loop;

import static java.time.format.DateTimeFormatter.RFC_1123_DATE_TIME;
import static java.time.temporal.ChronoUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class WallClockTest {
    private final WallClock clock = new WallClock();

    @Test
    void theFirstDateIsTheSystems() {
        Instant before = Instant.now().truncatedTo(SECONDS);
        assertThat(date()).isBetween(before, Instant.now());
    }

    @Test
    void theDateMovesOn() {
        Instant first = date();
        Await.until("a later date", () -> date().isAfter(first));
        assertThat(date()).isBetween(first.plusSeconds(1), Instant.now());
    }

    @Test
    void tellsTheTimeOfAnEarlierMoment() {
        long now = System.nanoTime();
        Instant time = clock.at(now);
        assertThat(clock.at(now - 90_000_000_001L))
                .isEqualTo(time.minusSeconds(90).minusNanos(1));
    }

    private Instant date() {
        return RFC_1123_DATE_TIME.parse(clock.httpDate(System.nanoTime()), Instant::from);
    }
}
