package bench.scenario;

import bench.Load;
import bench.Report;
import bench.Scenario;
import bench.ServerUnderTest;
import bench.Testbed;
import d2o.testing.Await;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import java.util.concurrent.Semaphore;

/** The backend holds every request until the measuring is done, so all of them are certain to be waiting. */
public final class Suspended implements Scenario {
    private static final String CONFIG = """
            proxy.timeout.io: 120000
            hosts:
              default:
                paths:
                  /:
                    mruby.handler: |
                      lambda do |_env|
                        status, _headers, body = http_request("%s").join
                        [status, { "content-type" => "text/plain" }, [body.join]]
                      end
            """;
    private static final int STREAMS_PER_CONNECTION = 100;
    private static final int WARM_UP = 10;

    private final Semaphore answers = new Semaphore(WARM_UP);

    @Override
    public String description() {
        return "requests that all wait in http_request at once, on one loop";
    }

    @Override
    public void run(Testbed testbed, Report report) {
        int count = testbed.size(10_000, 1_000);
        try (var backend = MockBackend.start(this::answerWhenAllowed);
                var d2o = testbed.d2o(CONFIG.formatted(backend.url("/")))) {
            // One at a time: this loads the code, yet leaves no pool of Fibers to flatter the result.
            finish(request(d2o, WARM_UP, 1), WARM_UP, d2o);
            long heapBefore = d2o.liveHeapBytes();
            int threadsBefore = d2o.threads();

            // HTTP/2 spares the server a second descriptor for each request.
            try (var clients = request(d2o, count, count)) {
                Await.until(
                        () -> "%d requests at the backend, which has %d:\n%s"
                                .formatted(count, answers.getQueueLength(), d2o.log()),
                        () -> answers.getQueueLength() == count);
                int threads = d2o.threads();
                long heap = d2o.liveHeapBytes() - heapBefore;
                answers.release(count);
                finish(clients, count, d2o);

                report.note("%,d suspended, then all answered; %d OS threads before", count, threadsBefore);
                report.atMost("further OS threads", threads - threadsBefore, 0, "");
                report.atMost("heap for each request", heap / 1000.0 / count, 60, " KB");
            }
        }
    }

    private void answerWhenAllowed(MockBackend.Connection connection) throws InterruptedException {
        connection.readHead();
        answers.acquire();
        connection.send("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok");
    }

    private static Programs.Running request(ServerUnderTest d2o, int count, int atOnce) {
        int connections = Math.ceilDiv(atOnce, STREAMS_PER_CONNECTION);
        return Programs.start("h2load", "-n" + count, "-c" + connections, "-m" + atOnce / connections, d2o.url("/"));
    }

    private static void finish(Programs.Running clients, int count, ServerUnderTest d2o) {
        String output = clients.awaitResult().orFail();
        if (Load.successesOfH2load(output) != count) {
            throw new IllegalStateException("not every request got a 2xx:\n" + output + d2o.log());
        }
    }
}
