package bench.scenario;

import bench.DelayingRelay;
import bench.Figures;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

public final class Push implements Scenario {
    private static final Duration ROUND_TRIP = Duration.ofMillis(50);
    private static final Duration BACKEND_TIME = Duration.ofMillis(200);
    private static final int PAGE_BYTES = 3_619;
    private static final int ASSET_BYTES = 319_700;
    private static final List<String> ASSETS = List.of("1.css", "2.css", "3.css", "4.js", "5.js");

    /** A row of nghttp's statistics: when the response ended, and a star if it was pushed. */
    private static final Pattern ROW = Pattern.compile("(?m)^ *\\d+ +\\+([\\d.]+)(us|ms|s) +(\\*?) .* 200 ");

    private static final String CONFIG = """
            http2-casper: ON
            hosts:
              default:
                paths:
                  /assets:
                    file.dir: %s
                  /:
                    mruby.handler: |
                      links = %%w[%s].map { |name| "</assets/#{name}>; rel=preload" }.join(", ")
                      lambda { |env| [399, { "link" => links }, []] }
                    proxy.reverse.url: %s
            """;

    private record Visit(double millis, int pushes) {}

    @Override
    public String description() {
        return "a page and its five blocking assets, 50 ms away, from a backend that takes 200 ms";
    }

    @Override
    public void run(Testbed testbed, Report report) throws IOException {
        try (var assets = Scratch.create();
                var backend = MockBackend.start(Push::servePage)) {
            for (String name : ASSETS) assets.write(name, " ".repeat(ASSET_BYTES / ASSETS.size()));
            try (var d2o = testbed.d2o(CONFIG.formatted(assets.path(), String.join(" ", ASSETS), backend.url("/")))) {
                for (int i = 0; i < testbed.size(20, 1); i++) visit(d2o.url("/"));
                int port = URI.create(d2o.url("/")).getPort();
                int rounds = testbed.size(7, 1);
                report.note(
                        "the relay models delay and slow start; not bandwidth, loss, or the handshakes of TCP and TLS");
                try (var relay = new DelayingRelay(port, ROUND_TRIP, DelayingRelay.INITIAL_WINDOW)) {
                    report.atLeast("the gain from push", gain("with slow start", relay, rounds, report), 200, " ms");
                    report.atMost(
                            "pushes on a second visit",
                            secondVisit(relay.url("/")).pushes(),
                            0,
                            "");
                }
                try (var relay = new DelayingRelay(port, ROUND_TRIP, DelayingRelay.NO_WINDOW)) {
                    gain("with delay alone", relay, rounds, report);
                }
                report.note("published for H2O on a real network: 823 ms without push, 595 ms with");
            }
        }
    }

    private static double gain(String model, DelayingRelay relay, int rounds, Report report) {
        double[] without = new double[rounds];
        double[] with = new double[rounds];
        for (int round = 0; round < rounds; round++) {
            without[round] = visit(relay.url("/"), "--no-push").millis();
            Visit pushed = visit(relay.url("/"));
            if (pushed.pushes() != ASSETS.size()) throw new IllegalStateException("not all was pushed: " + pushed);
            with[round] = pushed.millis();
        }
        double slow = Figures.median(Arrays.stream(without));
        double fast = Figures.median(Arrays.stream(with));
        report.note("%s: ready at %.0f ms without push, %.0f ms with (median of %d)", model, slow, fast, rounds);
        return Math.round(slow - fast);
    }

    private static Visit secondVisit(String url) {
        String cookie = Pattern.compile("h2o_casper=[\\w-]+")
                .matcher(Programs.run("nghttp", "-nv", url).orFail())
                .results()
                .toList()
                .getLast()
                .group();
        return visit(url, "--header=cookie: " + cookie);
    }

    /** Loads the page and what it refers to, with flow-control windows as wide as a browser's. */
    private static Visit visit(String url, String... options) {
        var command = new ProcessBuilder("nghttp", "--null-out", "--get-assets", "--stat", "-w23", "-W24", url);
        command.command().addAll(List.of(options));
        String output = Programs.run(command).orFail();
        var rows = ROW.matcher(output).results().toList();
        if (rows.size() != 1 + ASSETS.size()) throw new IllegalStateException("expected six 200s in:\n" + output);
        double last = rows.stream()
                .mapToDouble(row -> millis(row.group(1), row.group(2)))
                .max()
                .orElseThrow();
        return new Visit(
                last, (int) rows.stream().filter(row -> !row.group(3).isEmpty()).count());
    }

    private static double millis(String number, String unit) {
        return Double.parseDouble(number)
                * Map.of("us", 0.001, "ms", 1.0, "s", 1000.0).get(unit);
    }

    private static void servePage(MockBackend.Connection connection) throws InterruptedException {
        String tags = ASSETS.stream()
                .map(name -> name.endsWith(".css")
                        ? "<link rel=stylesheet href=/assets/" + name + ">"
                        : "<script src=/assets/" + name + "></script>")
                .collect(Collectors.joining("", "<!doctype html><html><head>", "</head><body>"));
        connection.readHead();
        Thread.sleep(BACKEND_TIME);
        connection.send("HTTP/1.1 200 OK\r\ncontent-type: text/html\r\nconnection: close\r\ncontent-length: "
                + PAGE_BYTES + "\r\n\r\n" + tags + ".".repeat(PAGE_BYTES - tags.length()));
        connection.close();
    }
}
