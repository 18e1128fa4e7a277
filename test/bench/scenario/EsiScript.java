package bench.scenario;

import bench.Comparison;
import bench.EsiPages;
import bench.Report;
import bench.Scenario;
import bench.Testbed;
import java.io.IOException;

public final class EsiScript implements Scenario {
    @Override
    public String description() {
        return "the page with five cached includes, assembled by the recipe on http_request(url, cache: true)";
    }

    @Override
    public void run(Testbed testbed, Report report) throws IOException {
        try (var pages = new EsiPages();
                var d2o = pages.d2oWithOwnScript(testbed);
                var varnish = pages.varnish(testbed)) {
            Esi.compare(
                    new Comparison(testbed, d2o, varnish.server(), EsiPages.CACHED),
                    report,
                    "A script's own includes",
                    2);
        }
    }
}
