package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;

public final class RubyJoins implements Scenario {
    @Override
    public String description() {
        return "Ruby joins three parallel http_request calls to nginx; H2O opens a connection for each";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var work = new Workloads();
                var d2o = testbed.d2o(work.config());
                var h2o = testbed.h2o(work.config());
                var nginx = work.nginx(testbed, Load.HTTP1)) {
            new Comparison(testbed, d2o, h2o, Workloads.JOIN)
                    .warmUp(Load.HTTP1)
                    .measure(report, "Ruby joins three calls", 6, Load.HTTP1, nginx);
        }
    }
}
