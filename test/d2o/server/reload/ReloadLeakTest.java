package d2o.server.reload;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.UnixOperatingSystemMXBean;
import d2o.api.WebClient;
import d2o.testing.Await;
import d2o.testing.Protocol;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** The short form of {@code bin/bench reloads}. */
class ReloadLeakTest {
    private static final int RELOADS = 6;
    private static final String RUNTIME = "d2o.test.runtime";
    private static final String PATHS = """
            /:
              mruby.handler: |
                require "jruby"
                java.lang.System.properties.put("%s", java.lang.ref.WeakReference.new(JRuby.runtime))
                half_read = (1..).each.tap(&:next)
                task { loop { sleep 1 } }
                lambda do |_env|
                  sleep 0.001
                  [200, {}, [H2O::Store.incr("count").to_s]]
                end
            """.formatted(RUNTIME);

    @Test
    void reloadsUnderLoadFailNoRequestAndLeaveNothingBehind() throws Exception {
        try (var folder = Scratch.create();
                var server = TestServer.withPaths(logIn(folder), PATHS)) {
            reloadUnderLoad(server, folder, 1);
            Await.until("the first config to close", () -> threads("d2o-retire") == 0);
            long threads = threads("d2o-");
            long descriptors = descriptors();

            List<WeakReference<?>> runtimes = reloadUnderLoad(server, folder, RELOADS);
            Await.until("the old runtimes to be collected", () -> {
                System.gc();
                return runtimes.stream().allMatch(runtime -> runtime.refersTo(null));
            });
            Await.until("threads to go back to " + threads, () -> threads("d2o-") <= threads);
            Await.until("descriptors to go back to " + descriptors, () -> descriptors() <= descriptors);
            assertThat(server.errorLog()).isEmpty();
        } finally {
            System.getProperties().remove(RUNTIME);
        }
    }

    /** Returns the runtimes that were replaced. */
    private static List<WeakReference<?>> reloadUnderLoad(TestServer server, Scratch folder, int times)
            throws Exception {
        var done = new AtomicBoolean();
        var clients = List.of(load(server, false, done), load(server, true, done));
        List<WeakReference<?>> runtimes = new ArrayList<>();
        for (int i = 0; i < times; i++) {
            runtimes.add((WeakReference<?>) System.getProperties().get(RUNTIME));
            server.reloadWithPaths(logIn(folder), PATHS);
        }
        done.set(true);
        for (var client : clients) assertThat(client.get()).isPositive();
        return runtimes;
    }

    /** Counts the requests, all of which must succeed. */
    private static FutureTask<Integer> load(TestServer server, boolean http2, AtomicBoolean done) {
        var task = new FutureTask<>(() -> {
            try (var client = WebClient.builder().http2(http2).build()) {
                int count = 0;
                do {
                    assertThat(client.get(server.url(Protocol.HTTP1, "/")).text())
                            .containsOnlyDigits();
                    count++;
                } while (!done.get());
                return count;
            }
        });
        Thread.ofPlatform().start(task);
        return task;
    }

    private static String logIn(Scratch folder) {
        return "access-log: " + folder.resolve("access.log");
    }

    /** The pool for blocking work is the server's, and grows when it likes. */
    private static long threads(String prefix) {
        return Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.startsWith(prefix) && !name.startsWith("d2o-blocking"))
                .count();
    }

    private static long descriptors() {
        return ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getOpenFileDescriptorCount();
    }
}
