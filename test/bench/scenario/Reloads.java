package bench.scenario;

import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import d2o.testing.Programs;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;

/** Each reload boots a runtime, and leaves one behind that has a sleeping task and a half-read Enumerator. */
public final class Reloads implements Scenario {
    private static final String CONFIG = """
            access-log: /dev/null
            hosts:
              default:
                paths:
                  /:
                    mruby.handler: |
                      require "json"
                      $numbers = (1..).each.tap(&:next)
                      task { loop { sleep 1 } }
                      lambda do |_env|
                        sleep 0.02
                        [200, {}, [{ count: H2O::Store.incr("count") }.to_json]]
                      end
            """;
    private static final int BATCH = 400;

    private record Footprint(long heap, long metaspace, int threads, int descriptors) {
        static Footprint of(ServerUnderTest d2o) throws InterruptedException {
            Thread.sleep(1500);
            return new Footprint(d2o.liveHeapBytes(), d2o.metaspaceBytes(), d2o.threads(), d2o.descriptors());
        }
    }

    private record Tally(int sent, int answered) {}

    @Override
    public String description() {
        return "reloads of a Ruby handler, under HTTP/1.1 and HTTP/2 requests that wait";
    }

    @Override
    public void run(Testbed testbed, Report report) throws Exception {
        int reloads = testbed.size(100, 2);
        try (var d2o = testbed.d2o(CONFIG)) {
            // The JVM loads and compiles the code of a reload during the first few.
            reloadUnderLoad(d2o, testbed.size(10, 1));
            Footprint before = Footprint.of(d2o);
            long began = System.nanoTime();
            Tally load = reloadUnderLoad(d2o, reloads);
            double seconds = (System.nanoTime() - began) / 1e9;
            Footprint after = Footprint.of(d2o);

            report.note("%d reloads in %.1f s, with %,d requests", reloads, seconds, load.sent());
            report.note("before: %s", before);
            report.note("after: %s", after);
            report.atMost("failed requests", load.sent() - load.answered(), 0, "");
            report.atMost("further heap", (after.heap() - before.heap()) / 1e6, 5, " MB");
            report.atMost("further metaspace", (after.metaspace() - before.metaspace()) / 1e6, 5, " MB");
            report.atMost("further threads", after.threads() - before.threads(), 0, "");
            report.atMost("further descriptors", after.descriptors() - before.descriptors(), 0, "");
        }
    }

    private static Tally reloadUnderLoad(ServerUnderTest d2o, int reloads) throws Exception {
        var done = new AtomicBoolean();
        var clients = List.of(client(d2o, "--h1", done), client(d2o, "-m4", done));
        try {
            for (int i = 0; i < reloads; i++) d2o.reload();
        } finally {
            done.set(true);
        }
        Tally first = clients.getFirst().get();
        Tally second = clients.getLast().get();
        return new Tally(first.sent() + second.sent(), first.answered() + second.answered());
    }

    /** Runs h2load in batches, as only a run that ends by itself accounts for every request. */
    private static FutureTask<Tally> client(ServerUnderTest d2o, String option, AtomicBoolean done) {
        var task = new FutureTask<>(() -> {
            int sent = 0;
            int answered = 0;
            do {
                sent += BATCH;
                answered += Load.successesOfH2load(Programs.run("h2load", "-n" + BATCH, "-c8", option, d2o.url("/"))
                        .orFail());
            } while (!done.get());
            return new Tally(sent, answered);
        });
        Thread.ofPlatform().start(task);
        return task;
    }
}
