package bench.scenario;

import bench.Figures;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;
import java.util.stream.DoubleStream;

public final class WarmUp implements Scenario {
    @Override
    public String description() {
        return "the Ruby handler's rate over h2c in its tenth second of load, against its peak";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var work = new Workloads();
                var d2o = testbed.d2o(work.config())) {
            String url = d2o.url(Workloads.HELLO);
            double afterStart = tenthSecond(testbed, url);
            Load.H2C.run(url, testbed.size(15, 1));
            double peak = Figures.median(
                    DoubleStream.generate(() -> Load.H2C.run(url, 1)).limit(testbed.size(5, 1)));
            d2o.reload();
            double afterReload = tenthSecond(testbed, url);
            report.note("peak: %,.0f req/s", peak);
            report.atLeast("after a start", afterStart / peak, 0.8, "x");
            report.atLeast("after a reload", afterReload / peak, 0.8, "x");
        }
    }

    private static double tenthSecond(Testbed testbed, String url) {
        Load.H2C.run(url, testbed.size(9, 1));
        return Load.H2C.run(url, 1);
    }
}
