package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.RandomUrls;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Varnish;
import d2o.testing.Nginx;

public final class Cache implements Scenario {
    private static final Load LOAD = Load.HTTP1_32;
    private static final int BODY_BYTES = 4096;
    private static final long ROOM_FOR_ALL = 768L << 20;

    /** Each body begins with its own number, so that a reply for another URL would show. */
    private static final String ORIGIN = """
            keepalive_requests 1000000000;
            add_header cache-control "public, max-age=3600";
            set $filler "%s";
            location ~ ^/(\\d+)$ { return 200 "$1$filler$filler"; }
            """.formatted("x".repeat((BODY_BYTES - 8) / 2));

    private static final String CONFIG = """
            cache.max-bytes: %d
            hosts: {default: {paths: {/: {proxy.reverse.url: "%s", cache: ON}}}}
            """;

    @Override
    public String description() {
        return "cache: ON in front of an nginx, against Varnish: one URL, 100,000 URLs, and ten times what fits";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        int count = testbed.size(100_000, 2_000);
        try (var urls = new RandomUrls(count);
                var origin = Nginx.start(ORIGIN)) {
            try (var d2o = testbed.d2o(CONFIG.formatted(ROOM_FOR_ALL, origin.url("/")), "-Xmx2g");
                    var varnish = new Varnish(testbed, origin.port(), ROOM_FOR_ALL, "")) {
                new Comparison(testbed, d2o, varnish.server(), RandomUrls.path(1))
                        .warmUp(LOAD)
                        .measure(report, "A cache hit of 4 KB", 1.2, LOAD);
                urls.askForEach(d2o);
                urls.askForEach(varnish.server());
                new Comparison(testbed, d2o, varnish.server(), urls)
                        .warmUp(LOAD)
                        .describe(report, "Hits over %,d URLs".formatted(count), LOAD);
            }
            long tenth = Math.max(1 << 20, (long) count * BODY_BYTES / 10);
            try (var d2o = testbed.d2o(CONFIG.formatted(tenth, origin.url("/")), "-Xmx2g");
                    var varnish = new Varnish(testbed, origin.port(), tenth, "")) {
                new Comparison(testbed, d2o, varnish.server(), urls)
                        .warmUp(LOAD)
                        .describe(report, "Ten times more content than fits", LOAD);
            }
        }
    }
}
