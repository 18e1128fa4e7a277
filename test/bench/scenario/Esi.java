package bench.scenario;

import bench.Comparison;
import bench.EsiPages;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.Testbed;

public final class Esi implements Scenario {
    @Override
    public String description() {
        return "a page of 20 KB with five includes through ESI.new(H2O.next), all cached and with one private";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var pages = new EsiPages();
                var d2o = pages.d2o(testbed);
                var varnish = pages.varnish(testbed)) {
            compare(new Comparison(testbed, d2o, varnish.server(), EsiPages.CACHED), report, "Five cached includes", 3);
            compare(
                    new Comparison(testbed, d2o, varnish.server(), EsiPages.PERSONAL),
                    report,
                    "One of five private",
                    3);
        }
    }

    static void compare(Comparison comparison, Report report, String what, double target) {
        EsiPages.requireAssembled(comparison.d2o(), comparison.path());
        comparison.warmUp(Load.HTTP1_32).measure(report, what, target, Load.HTTP1_32);
    }
}
