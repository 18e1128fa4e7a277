package bench.scenario;

import bench.Alternatives;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import d2o.testing.Nginx;
import d2o.testing.Programs;

public final class ProxyTiers implements Scenario {
    private static final int PUBLISHED_REQUESTS = 50_000;
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /h2c:
                    proxy.reverse.url: http://127.0.0.1:%d/
                    proxy.http2.ratio: 100
                    proxy.http2.force-cleartext: ON
                  /http1:
                    proxy.reverse.url: %s
            """;

    @Override
    public String description() {
        return "h2c against HTTP/1.1 between two tiers: d2o in front, and nginx behind on the load's core";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        int h2cPort = Programs.freePort();
        try (var nginx = Nginx.start("listen 127.0.0.1:%d http2; return 200 hello;".formatted(h2cPort));
                var d2o = testbed.d2o(CONFIG.formatted(h2cPort, nginx.url("/")))) {
            var rates = new Alternatives(testbed, d2o, Load.HTTP1).measure(report, "/h2c", "/http1");
            report.note(
                    "h2c to HTTP/1.1: %.2fx, or %.3f against %.3f s for %,d requests at these rates"
                            + " (published for nghttpx: 4.053 against 4.784 s, 1.18x)",
                    rates.first() / rates.second(),
                    PUBLISHED_REQUESTS / rates.first(),
                    PUBLISHED_REQUESTS / rates.second(),
                    PUBLISHED_REQUESTS);
        }
    }
}
