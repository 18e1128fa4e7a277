package bench.scenario;

import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import bench.Workloads;
import java.time.Duration;
import java.util.List;

public final class Memory implements Scenario {
    @Override
    public String description() {
        return "the resident set with Ruby loaded on two loops: idle, and at its peak under each load in turn";
    }

    @Override
    public void run(Testbed testbed, Report report) throws InterruptedException {
        try (var work = new Workloads();
                var d2o = testbed.d2oWithTwoLoops(work.config())) {
            Thread.sleep(Duration.ofSeconds(testbed.size(10, 0)));
            report.atMost("idle", d2o.residentBytes() / 1e6, 200, " MB");
            int seconds = testbed.size(5, 1);
            for (String path : List.of(Workloads.HELLO, Workloads.TINY_FILE, Workloads.SMALL_FILE)) {
                Load.H2C.run(d2o.url(path), seconds);
            }
            for (String path :
                    List.of(Workloads.HELLO, Workloads.PAGE, Workloads.JOIN, Workloads.PROXY, Workloads.LARGE_FILE)) {
                Load.HTTP1.run(d2o.url(path), seconds);
            }
            report.atMost("peak", d2o.peakResidentBytes() / 1e6, 400, " MB");
        }
    }
}
