package bench.scenario;

import bench.EsiPages;
import bench.Load;
import bench.Report;
import bench.Rig;
import bench.Scenario;
import bench.Subject;
import java.util.concurrent.CompletableFuture;

public final class EsiWarmUp implements Scenario {
    @Override
    public String description() {
        return "the page with five cached includes, ten seconds after d2o is launched and in the five after a SIGHUP";
    }

    @Override
    public void run(Rig rig, Report report) {
        try (var pages = new EsiPages();
                var varnish = pages.varnish(rig)) {
            EsiPages.requireAssembled(varnish.subject(), EsiPages.CACHED);
            load(varnish.subject(), 1);
            double peer = load(varnish.subject(), rig.size(5, 1));
            long launched = System.nanoTime();
            try (var d2o = pages.d2o(rig)) {
                EsiPages.requireAssembled(d2o, EsiPages.CACHED);
                // Rounded up, so that the second which is measured ends at most ten after the launch.
                int spent = (int) Math.ceilDiv(System.nanoTime() - launched, 1_000_000_000L);
                load(d2o, Math.max(1, rig.size(9, 1) - spent));
                double early = load(d2o, 1);
                report.note(
                        "ready within %d s; then %,.0f req/s in the tenth second, and Varnish %,.0f",
                        spent, early, peer);
                report.atLeast("ten seconds after a start, d2o to Varnish", early / peer, 1, "x");
                reload(rig, report, d2o);
            }
        }
    }

    private static void reload(Rig rig, Report report, Subject d2o) {
        d2o.warmUp(Load.HTTP1_32, EsiPages.CACHED, rig.size(60, 1));
        double before = load(d2o, rig.size(5, 1));
        long signalled = System.nanoTime();
        CompletableFuture<Long> reloaded = CompletableFuture.supplyAsync(() -> {
            d2o.reload();
            return System.nanoTime();
        });
        double after = load(d2o, rig.size(5, 1));
        report.note(
                "%,.0f req/s before the SIGHUP and %,.0f after; the reload took %.1f s",
                before, after, (reloaded.join() - signalled) / 1e9);
        EsiPages.requireAssembled(d2o, EsiPages.CACHED);
        report.atLeast("the five seconds after a SIGHUP, to the five before", after / before, 0.8, "x");
    }

    private static double load(Subject server, int seconds) {
        return Load.HTTP1_32.run(server.url(EsiPages.CACHED), seconds);
    }
}
