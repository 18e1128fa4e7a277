package bench.scenario;

import bench.Alternatives;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import d2o.testing.Nginx;

public final class ProxyUnix implements Scenario {
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /unix: {proxy.reverse.url: "http://[unix:%s]/"}
                  /tcp: {proxy.reverse.url: "%s"}
            """;

    @Override
    public String description() {
        return "proxying to nginx over a Unix socket against TCP, both with keep-alive; nginx shares the load's core";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var nginx = Nginx.start("return 200 hello;");
                var d2o = testbed.d2o(CONFIG.formatted(nginx.socketPath(), nginx.url("/")))) {
            var rates = new Alternatives(testbed, d2o, Load.HTTP1).measure(report, "/unix", "/tcp");
            report.note(
                    "Unix socket to TCP: %.2fx (published for H2O: 17,492 against 8,818 req/s, 1.98x)",
                    rates.first() / rates.second());
        }
    }
}
