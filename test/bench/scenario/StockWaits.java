package bench.scenario;

import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import java.time.Duration;

/** Every request opens a stock {@code TCPSocket} of its own, to a backend that answers after a second. */
public final class StockWaits implements Scenario {
    private static final String CONFIG = """
            hosts:
              default:
                paths:
                  /:
                    mruby.handler: |
                      require "socket"
                      lambda do |env|
                        TCPSocket.open("127.0.0.1", %d) do |socket|
                          socket.write("GET #{env["PATH_INFO"]}\\r\\n\\r\\n")
                          [200, { "content-type" => "text/plain" }, [socket.gets]]
                        end
                      end
            """;
    private static final int STREAMS_PER_CONNECTION = 100;

    @Override
    public String description() {
        return "simultaneous one-second waits on a stock TCPSocket, on one loop";
    }

    @Override
    public void run(Testbed testbed, Report report) throws InterruptedException {
        int count = testbed.size(1_000, 100);
        try (var backend = MockBackend.start(StockWaits::answer);
                var d2o = testbed.d2o(CONFIG.formatted(backend.port()))) {
            seconds(d2o, "/now", testbed.size(1_000, 10), 1);
            double one = seconds(d2o, "/later", 1, 1);
            double first = seconds(d2o, "/later", count, count);
            report.atMost("all against one, in the first burst", first / one, 2, "x");
            // Idle Fibers end within this time, so the next burst has to make them all again.
            Thread.sleep(Duration.ofSeconds(testbed.size(8, 0)));
            double all = seconds(d2o, "/later", count, count);
            report.note("one request took %.3f s, and %,d at once %.3f s", one, count, all);
            report.atMost("all against one, in the second", all / one, 2, "x");
        }
    }

    private static void answer(MockBackend.Connection connection) throws InterruptedException {
        if (connection.readHead().contains("/later")) Thread.sleep(Duration.ofSeconds(1));
        connection.send("ok\n");
    }

    private static double seconds(ServerUnderTest d2o, String path, int count, int atOnce) {
        int connections = Math.ceilDiv(atOnce, STREAMS_PER_CONNECTION);
        long start = System.nanoTime();
        String output = Programs.run(
                        "h2load", "-n" + count, "-c" + connections, "-m" + atOnce / connections, d2o.url(path))
                .orFail();
        if (Load.successesOfH2load(output) != count) {
            throw new IllegalStateException("not every request got a 2xx:\n" + output + d2o.log());
        }
        return (System.nanoTime() - start) / 1e9;
    }
}
