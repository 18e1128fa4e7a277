package bench.scenario;

import bench.Comparison;
import bench.EsiPages;
import bench.Report;
import bench.Rig;
import bench.Scenario;
import java.io.IOException;

public final class EsiScript implements Scenario {
    @Override
    public String description() {
        return "the page with five cached includes, assembled by the recipe on http_request(url, cache: true)";
    }

    @Override
    public void run(Rig rig, Report report) throws IOException {
        try (var pages = new EsiPages();
                var d2o = pages.d2oWithOwnScript(rig);
                var varnish = pages.varnish(rig)) {
            Esi.compare(
                    new Comparison(rig, d2o, varnish.subject(), EsiPages.CACHED), report, "A script's own includes", 2);
        }
    }
}
