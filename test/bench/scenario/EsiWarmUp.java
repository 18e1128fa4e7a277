package bench.scenario;

import bench.EsiPages;
import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import java.util.concurrent.CompletableFuture;

public final class EsiWarmUp implements Scenario {
    @Override
    public String description() {
        return "the page with five cached includes, ten seconds after d2o is launched and in the five after a SIGHUP";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        try (var pages = new EsiPages();
                var varnish = pages.varnish(testbed)) {
            EsiPages.requireAssembled(varnish.server(), EsiPages.CACHED);
            load(varnish.server(), 1);
            double peer = load(varnish.server(), testbed.size(5, 1));
            long launched = System.nanoTime();
            try (var d2o = pages.d2o(testbed)) {
                EsiPages.requireAssembled(d2o, EsiPages.CACHED);
                // Rounded up, so that the second which is measured ends at most ten after the launch.
                int spent = (int) Math.ceilDiv(System.nanoTime() - launched, 1_000_000_000L);
                load(d2o, Math.max(1, testbed.size(9, 1) - spent));
                double early = load(d2o, 1);
                report.note(
                        "ready within %d s; then %,.0f req/s in the tenth second, and Varnish %,.0f",
                        spent, early, peer);
                report.atLeast("ten seconds after a start, d2o to Varnish", early / peer, 1, "x");
                reload(testbed, report, d2o);
            }
        }
    }

    private static void reload(Testbed testbed, Report report, ServerUnderTest d2o) {
        d2o.warmUp(Load.HTTP1_32, EsiPages.CACHED, testbed.size(60, 1));
        double before = load(d2o, testbed.size(5, 1));
        long signalled = System.nanoTime();
        CompletableFuture<Long> reloaded = CompletableFuture.supplyAsync(() -> {
            d2o.reload();
            return System.nanoTime();
        });
        double after = load(d2o, testbed.size(5, 1));
        report.note(
                "%,.0f req/s before the SIGHUP and %,.0f after; the reload took %.1f s",
                before, after, (reloaded.join() - signalled) / 1e9);
        EsiPages.requireAssembled(d2o, EsiPages.CACHED);
        report.atLeast("the five seconds after a SIGHUP, to the five before", after / before, 0.8, "x");
    }

    private static double load(ServerUnderTest server, int seconds) {
        return Load.HTTP1_32.run(server.url(EsiPages.CACHED), seconds);
    }
}
