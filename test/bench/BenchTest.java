package bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import bench.client.Echoes;
import bench.client.Requests;
import d2o.testing.Nginx;
import d2o.testing.Programs;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The benchmark must not flatter: errors are not throughput, and a miss is a miss. */
class BenchTest {
    @ParameterizedTest
    @EnumSource(names = {"H2C", "HTTP1"})
    void countsOnlySuccesses(Load load) {
        int h2cPort = Programs.freePort();
        try (var nginx =
                Nginx.start("listen 127.0.0.1:%d http2; location /good { return 200; } location /bad { return 500; }"
                        .formatted(h2cPort))) {
            String origin = load.protocol().isHttp2() ? "http://127.0.0.1:" + h2cPort : nginx.url("");
            assertThat(load.run(origin + "/good", 1)).isPositive();
            assertThat(load.run(origin + "/bad", 1)).isZero();
        }
    }

    @Test
    void takesNoWrongAnswerForWork() {
        try (var nginx = Nginx.start("location /good { return 200 tea; } location /bad { return 500 tea; }")) {
            var good = new Requests(nginx.url("/good"), "tea");
            good.check();
            assertThatIllegalStateException().isThrownBy(good.accepting("gzip")::check);
            assertThatIllegalStateException().isThrownBy(new Requests(nginx.url("/good"), "coffee")::check);
            assertThatIllegalStateException().isThrownBy(() -> new Requests(nginx.url("/bad"), "tea").repeat(1));
            assertThatIllegalStateException().isThrownBy(new Echoes(nginx.url("/good"), 20)::check);
        }
    }

    @Test
    void oneMissedTargetFailsTheRun() {
        var printed = new ByteArrayOutputStream();
        var report = new Report(new PrintStream(printed), false);
        report.atMost("heap", 60, 60, " KB");
        assertThat(report.passed()).isTrue();
        report.atLeast("ratio", 0.998, 1, "x");
        report.atLeast("ratio", 2, 1, "x");
        assertThat(report.passed()).isFalse();
        assertThat(printed.toString()).contains("ratio: 0.998x (target: at least 1x): MISSED");
    }

    @Test
    void takesTheMedian() {
        assertThat(Figures.median(DoubleStream.of(9, 1, 2))).isEqualTo(2);
        assertThat(Figures.median(DoubleStream.of(9, 1, 2, 4))).isEqualTo(3);
    }

    @Test
    void readsAListOfCores() {
        assertThat(Testbed.cores("0-2,5")).containsExactly(0, 1, 2, 5);
    }
}
