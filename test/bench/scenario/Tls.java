package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;

public final class Tls implements Scenario {
    @Override
    public String description() {
        return "the Ruby handler, and a file of 1 MB, over HTTP/2 with TLS 1.3";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var work = new Workloads();
                var d2o = testbed.d2oOverTls(work.config());
                var h2o = testbed.h2oOverTls(work.config())) {
            var ruby = new Comparison(testbed, d2o, h2o, Workloads.HELLO).warmUp(Load.H2);
            var file = new Comparison(testbed, d2o, h2o, Workloads.LARGE_FILE).warmUp(Load.H2_DOWNLOADS);
            ruby.measure(report, "Ruby handler, TLS", 1, Load.H2);
            file.measure(report, "1 MB file, TLS", 1, Load.H2_DOWNLOADS);
        }
    }
}
