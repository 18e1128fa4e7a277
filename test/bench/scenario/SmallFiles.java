package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;

public final class SmallFiles implements Scenario {
    @Override
    public String description() {
        return "files of 6 and 4,096 bytes over h2c";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var work = new Workloads();
                var d2o = testbed.d2o(work.config());
                var h2o = testbed.h2o(work.config());
                var nginx = work.nginx(testbed, Load.H2C);
                var nghttpd = work.nghttpd(testbed)) {
            var tiny = new Comparison(testbed, d2o, h2o, Workloads.TINY_FILE).warmUp(Load.H2C);
            var small = new Comparison(testbed, d2o, h2o, Workloads.SMALL_FILE).warmUp(Load.H2C);
            tiny.measure(report, "6-byte file, h2c", 0.8, Load.H2C, nginx, nghttpd);
            small.measure(report, "4,096-byte file, h2c", 1.3, Load.H2C, nginx, nghttpd);
        }
    }
}
