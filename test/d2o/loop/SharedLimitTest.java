package d2o.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SharedLimitTest {
    @ParameterizedTest
    @CsvSource({
        "64, 7, 0, true, 56, 7",
        "64, 3, 3, true, 48, 12",
        "64, 7, 1, false, 64, 0",
        "1, 7, 1, true, 1, 0",
        "2, 7, 1, true, 1, 1"
    })
    void eachHolderLeavesAReserveForTheNext(int size, int ratio, int minimum, boolean rivals, long first, long second) {
        SharedLimit limit = new SharedLimit(size, ratio, minimum, () -> rivals);
        AtomicLong greedy = takeAll(limit);
        assertThat(greedy).hasValue(first);
        assertThat(takeAll(limit)).hasValue(second);
        limit.giveBack(greedy, first);
        assertThat(limit.used()).isEqualTo(second);
    }

    private static AtomicLong takeAll(SharedLimit limit) {
        AtomicLong held = new AtomicLong();
        while (limit.hasRoomFor(held, 1)) assertThat(limit.tryTake(held, 1)).isTrue();
        assertThat(limit.tryTake(held, 1)).isFalse();
        return held;
    }
}
