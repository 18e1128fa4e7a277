package bench.scenario;

import bench.Figures;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import java.util.stream.DoubleStream;

/** Includes that were fetched one after another would take eight times as long. */
public final class Includes implements Scenario {
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /fragment:
                    proxy.reverse.url: %s
                  /:
                    mruby.handler: |
                      require "esi.rb"
                      ESI.new(lambda do |env|
                        tags = Array.new(env["QUERY_STRING"].to_i) { "<esi:include src='/fragment#{env["PATH_INFO"]}#{_1}'/>" }
                        [200, { "content-type" => "text/html" }, tags]
                      end)
            """;

    @Override
    public String description() {
        return "an ESI page with eight uncached includes of 200 ms each, against one with a single include";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var backend = MockBackend.start(Includes::answerSlowly);
                var d2o = testbed.d2o(CONFIG.formatted(backend.url("/")))) {
            for (int warmUp = testbed.size(10, 1); warmUp > 0; warmUp--) milliseconds(d2o.url("/"), 8);
            compare(testbed, report, d2o, "just started");
            String warmUp = d2o.url("/at-once?8");
            Programs.run("h2load", "-c2", "-D" + testbed.size(30, 1), warmUp).orFail();
            compare(testbed, report, d2o, "warmed up");
        }
    }

    private static void compare(Testbed testbed, Report report, ServerUnderTest d2o, String when) {
        int rounds = testbed.size(9, 1);
        double[] one = new double[rounds];
        double[] eight = new double[rounds];
        for (int round = 0; round < rounds; round++) {
            one[round] = milliseconds(d2o.url("/"), 1);
            eight[round] = milliseconds(d2o.url("/"), 8);
        }
        double single = Figures.median(DoubleStream.of(one));
        double page = Figures.median(DoubleStream.of(eight));
        report.note("%s, median of %d: one include %.0f ms, eight %.0f ms", when, rounds, single, page);
        report.atMost("eight includes to one, " + when, page / single, 1.25, "x");
    }

    private static void answerSlowly(MockBackend.Connection connection) throws InterruptedException {
        while (true) {
            if (!connection.readHead().contains("/at-once")) Thread.sleep(200);
            connection.send("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx");
        }
    }

    private static double milliseconds(String url, int includes) {
        String output = Programs.run("curl", "-qsSf", "--noproxy", "*", "-w", " %{time_total}", url + "?" + includes)
                .orFail();
        if (!output.startsWith("x".repeat(includes) + " ")) throw new IllegalStateException("a wrong page: " + output);
        return 1000 * Double.parseDouble(output.substring(includes + 1));
    }
}
