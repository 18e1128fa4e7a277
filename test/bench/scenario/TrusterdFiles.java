package bench.scenario;

import bench.Figures;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.time.Duration;
import java.util.List;

/** Trusterd's own benchmark. The load has a core to itself only beside one worker. */
public final class TrusterdFiles implements Scenario {
    private static final List<Integer> SIZES = List.of(6, 4096);

    private static final String TRUSTERD = """
            HTTP2::Server.new(port: %d, server_host: "127.0.0.1", tls: false, document_root: "%s", worker: %d).run
            """;

    private static final String H2O = """
            listen: {host: 127.0.0.1, port: %d}
            num-threads: %3$d
            hosts: {default: {paths: {/: {file.dir: "%2$s"}}}}
            """;

    @Override
    public String description() {
        return "files of 6 and 4,096 bytes from a Trusterd config, with one worker and with all, beside nghttpd and H2O";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var root = Scratch.create()) {
            SIZES.forEach(size -> root.write(size + ".html", "x".repeat(size)));
            report.note("h2load -c500 -m100 -n%d, once each after a warm-up", requests(testbed));
            compare(testbed, report, root, 1);
            compare(testbed, report, root, testbed.coreCount());
        }
    }

    private static void compare(Testbed testbed, Report report, Scratch root, int workers) {
        try (var d2o = testbed.trusterd(
                        workers, port -> root.write("bench.rb", TRUSTERD.formatted(port, root.path(), workers)));
                var nghttpd = testbed.nghttpd(workers, root.path());
                var h2o = testbed.server(
                        "H2O",
                        workers,
                        port -> List.of(
                                "h2o",
                                "-c",
                                "" + root.write("bench.conf", H2O.formatted(port, root.path(), workers))))) {
            for (int size : SIZES) h2load(d2o, size, testbed.size(1_000_000, 1000));
            for (int size : SIZES) {
                report.note(
                        "%,d bytes, %s",
                        size,
                        workers == 1 ? "one worker" : workers + " workers, which share their cores with the load");
                int failed = measure(report, d2o, size, requests(testbed));
                measure(report, nghttpd, size, requests(testbed));
                measure(report, h2o, size, requests(testbed));
                report.atMost("failed requests of d2o", failed, 0, "");
            }
        }
    }

    private static int requests(Testbed testbed) {
        return testbed.size(2_000_000, 50_000);
    }

    /** Returns how many requests failed. */
    private static int measure(Report report, ServerUnderTest server, int size, int requests) {
        String output = h2load(server, size, requests);
        int failed = requests
                - Math.min(
                        Load.successesOfH2load(output),
                        Figures.find("(\\d+) succeeded", output).intValue());
        report.note("  %-14s %,9.0f req/s, %d failed", server.name(), Figures.find("([\\d.]+) req/s", output), failed);
        return failed;
    }

    private static String h2load(ServerUnderTest server, int size, int requests) {
        try (var load = Programs.start(
                "h2load",
                "-c500",
                "-m100",
                "-n" + requests,
                "--connection-inactivity-timeout=60",
                server.url("/" + size + ".html"))) {
            return load.awaitResult(Duration.ofMinutes(10)).orFail();
        }
    }
}
