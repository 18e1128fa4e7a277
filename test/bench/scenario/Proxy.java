package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;

public final class Proxy implements Scenario {
    @Override
    public String description() {
        return "proxy.reverse.url to an nginx that shares the load's core";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var work = new Workloads();
                var d2o = testbed.d2o(work.config());
                var h2o = testbed.h2o(work.config());
                var nginx = work.nginx(testbed, Load.HTTP1)) {
            new Comparison(testbed, d2o, h2o, Workloads.PROXY)
                    .warmUp(Load.HTTP1)
                    .measure(report, "Reverse proxy", 1, Load.HTTP1, nginx);
        }
    }
}
