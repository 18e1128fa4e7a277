package bench.scenario;

import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;

public final class RubyHandler implements Scenario {
    @Override
    public String description() {
        return "a Ruby handler that builds its reply from env, beside H2O's mruby";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var work = new Workloads();
                var d2o = testbed.d2o(work.config());
                var h2o = testbed.h2o(work.config());
                var nginx = work.nginx(testbed, Load.HTTP1);
                var nginxH2c = work.nginx(testbed, Load.H2C);
                var puma = work.puma(testbed, Workloads.HELLO_APP)) {
            var comparison = new Comparison(testbed, d2o, h2o, Workloads.HELLO).warmUp(Load.H2C, Load.HTTP1);
            comparison.measure(report, "Ruby handler, h2c", 1.5, Load.H2C, nginxH2c);
            comparison.measure(report, "Ruby handler, HTTP/1.1", 1.2, Load.HTTP1, nginx, puma);
        }
    }
}
