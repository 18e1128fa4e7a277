package d2o.ruby.telemetry;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.ruby.Sandbox;
import d2o.testing.Scrape;
import d2o.testing.TestServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScriptMetricsTest {
    private static final String METRICS = "/metrics: {metrics: ON}\n";

    @AutoClose
    private static final Sandbox SANDBOX = new Sandbox("", METRICS);

    @Test
    void exportsEachKind() {
        SANDBOX.eval("""
                H2O::Metrics.counter("picks_total").increment
                H2O::Metrics.counter("picks").increment(2.5)
                H2O::Metrics.gauge("depth", help: "A \\\\ and\\na line.", labels: %i[queue zone]).set(7, zone: 1, queue: :a)
                H2O::Metrics.gauge("depth").decrement(zone: 1, queue: "a")
                sizes = H2O::Metrics.histogram("size_bytes", buckets: [10, 100])
                [10, 11, 500].each { sizes.observe(_1) }
                H2O::Metrics.histogram("work_seconds").time { raise "no" } rescue nil
                """);
        Scrape scrape = Scrape.of(SANDBOX.server());
        assertThat(scrape.text().lines())
                .contains(
                        "picks_total 3.5",
                        "# HELP depth A \\\\ and\\na line.",
                        "depth{queue=\"a\",zone=\"1\"} 6.0",
                        "size_bytes_bucket{le=\"10.0\"} 1",
                        "size_bytes_bucket{le=\"100.0\"} 2",
                        "size_bytes_bucket{le=\"+Inf\"} 3",
                        "size_bytes_sum 521.0",
                        "work_seconds_count 1");
        scrape.assertClean();
    }

    @Test
    void aClientsTextAsALabelIsBoundedAndStaysText() {
        SANDBOX.eval("""
                seen = H2O::Metrics.counter("seen", labels: [:who])
                seen.increment(who: "\\"}\\n\\xff".b + "x" * 5000)
                1500.times { seen.increment(who: _1) }
                """);
        Scrape scrape = Scrape.of(SANDBOX.server());
        assertThat(scrape.lines("seen_total")).hasSize(1001).allMatch(line -> line.length() < 200);
        assertThat(scrape.value("seen_total{who=\"overflow\"}")).isEqualTo(501);
        assertThat(SANDBOX.server().errorLog()).containsOnlyOnce("the metric seen_total has 1000 sets of labels");
        scrape.assertClean();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            counter("a b")                                   | "a b" cannot be the name of a metric
            counter("d2o_requests_total")                    | d2o_ is reserved
            gauge("jvm")                                     | jvm_ is reserved
            gauge("size_bytes_count")                        | _count is reserved
            counter("one").then { H2O::Metrics.gauge("one") } | one_total is declared already
            counter("two", labels: [:le])                    | :le cannot be the name of a label
            counter("three", label: [:a])                    | unknown option :label
            counter("four", labels: [:a]).increment(b: 1)    | four_total has the labels [:a], got [:b]
            counter("five").increment(-1)                    | cannot fall
            histogram("six").observe(0.0 / 0)                | takes a finite number, got NaN
            histogram("seven", buckets: [2, 1])              | buckets must be
            """)
    void aMistakeRaisesAndDoesNotBreakTheScrape(String call, String message) {
        assertThat(SANDBOX.eval("begin; H2O::Metrics.%s; rescue ArgumentError => e; e.message; end", call))
                .contains(message);
        Scrape.of(SANDBOX.server());
    }

    @Test
    void allLoopsShareThemAndAReloadKeepsThoseThatAreAlike() {
        String paths = METRICS + """
                /:
                  mruby.handler: |
                    H2O::Metrics.counter("loads").increment
                    changing = H2O::Metrics.counter("changing", labels: [:%s])
                    ->(env) { changing.increment(%1$s: 1); [200, {}, []] }
                """;
        try (var server = TestServer.withPaths("num-threads: 2", paths.formatted("a"))) {
            assertThat(Scrape.of(server).value("loads_total")).isEqualTo(2);
            assertThatThrownBy(() -> server.reloadWithPaths("num-threads: 2", paths.formatted("b") + "    raise 'no'"))
                    .hasMessageContaining("no");
            server.get(HTTP1, "/");
            assertThat(Scrape.of(server).lines("changing")).containsExactly("changing_total{a=\"1\"} 1.0");

            server.reloadWithPaths("num-threads: 2", paths.formatted("b"));
            server.get(HTTP1, "/");
            Scrape scrape = Scrape.of(server);
            assertThat(scrape.value("loads_total")).isEqualTo(5);
            assertThat(scrape.lines("changing")).containsExactly("changing_total{b=\"1\"} 1.0");
        }
    }

    @Test
    void countsTheFibersThatWait() {
        SANDBOX.serve("$gate = Queue.new; ->(env) { $gate.pop; [200, {}, []] }");
        var waiting = SANDBOX.getAsync("");
        Scrape.await(SANDBOX.server(), "d2o_fibers_busy{runtime=\"0\"}", 1);
        SANDBOX.eval("$gate << 1");
        waiting.join();
        Scrape.await(SANDBOX.server(), "d2o_fibers_busy{runtime=\"0\"}", 0);
    }
}
