package bench.scenario;

import bench.Browsers;
import bench.Comparison;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Scripts;
import bench.ServerUnderTest;
import bench.Testbed;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;

public final class RubyScripts implements Scenario {
    private static final int STEP_SECONDS = 3;

    @Override
    public String description() {
        return "scripts of 50 to 110 lines under browsers' requests: after a start, warm, and after a reload";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        for (Scripts script : Scripts.values()) {
            try (var browsers = script.browsers();
                    var h2o = testbed.h2o(script.config());
                    var d2o = testbed.d2o(script.config())) {
                double[] afterStart = firstSteps(testbed, report, script + " after a start", 4, browsers, d2o);
                double peer = new Comparison(testbed, d2o, h2o, browsers)
                        .warmUp(Load.HTTP1)
                        .measure(report, script + ".rb", 8, Load.HTTP1);
                d2o.reload();
                double afterReload = firstSteps(testbed, report, script + " after a reload", 2, browsers, d2o)[0];
                report.warmUp(
                        script + ".rb",
                        STEP_SECONDS,
                        DoubleStream.of(afterStart)
                                .mapToObj(rate -> rate / peer)
                                .toList());
                report.atLeast("the first 3 s after a start, d2o to H2O", afterStart[0] / peer, 1, "x");
                report.atLeast("the first 3 s after a reload, d2o to H2O", afterReload / peer, 2, "x");
            }
        }
    }

    private static double[] firstSteps(
            Testbed testbed, Report report, String what, int count, Browsers browsers, ServerUnderTest d2o) {
        double[] rates = DoubleStream.generate(() -> browsers.run(d2o, testbed.size(STEP_SECONDS, 1)))
                .limit(testbed.size(count, 1))
                .toArray();
        String steps = DoubleStream.of(rates)
                .mapToObj(rate -> String.format(Locale.ROOT, "%,.0f", rate))
                .collect(Collectors.joining(", then "));
        report.note("%s, in steps of %d s: %s req/s", what, STEP_SECONDS, steps);
        return rates;
    }
}
