package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;

public final class RubyPage implements Scenario {
    @Override
    public String description() {
        return "Ruby builds a list of 50 rows in HTML, escaped with gsub";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var work = new Workloads();
                var d2o = testbed.d2o(work.config());
                var h2o = testbed.h2o(work.config());
                var nginx = work.nginx(testbed, Load.HTTP1);
                var puma = work.puma(testbed, Workloads.PAGE_APP)) {
            new Comparison(testbed, d2o, h2o, Workloads.PAGE)
                    .warmUp(Load.HTTP1)
                    .measure(report, "Ruby builds 50 rows", 8, Load.HTTP1, nginx, puma);
        }
    }
}
