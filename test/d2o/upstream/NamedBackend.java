package d2o.upstream;

import d2o.testing.MockBackend;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;

/** A backend that answers with its name, until a test gives it a fault. It reads each request whole in any case. */
final class NamedBackend implements AutoCloseable {
    enum Fault {
        NONE,
        CLOSES,
        STAYS_SILENT,
        /** Answers once for each permit of {@link #answers}. */
        WAITS
    }

    record Received(String head, byte[] body) {}

    final List<Received> received = new CopyOnWriteArrayList<>();
    final Semaphore answers = new Semaphore(0);
    final AtomicInteger probes = new AtomicInteger();
    volatile Fault fault = Fault.NONE;
    volatile int status = 200;
    volatile int probeStatus = 200;

    /** If set, each probe waits for a permit. */
    volatile Semaphore probeAnswers;

    private final String name;
    private final MockBackend mock = MockBackend.start(this::serve);

    NamedBackend(String name) {
        this.name = name;
    }

    String url() {
        return mock.url("");
    }

    List<String> heads() {
        return mock.requests();
    }

    @Override
    public void close() {
        mock.close();
    }

    private void serve(MockBackend.Connection connection) throws InterruptedException {
        String head = connection.readHead();
        byte[] body = connection.readBody(head);
        if (head.contains("d2o-health-check")) {
            probes.incrementAndGet();
            Semaphore gate = probeAnswers;
            if (gate != null) gate.acquire();
            answer(connection, probeStatus);
            return;
        }
        Fault present = fault;
        received.add(new Received(head, body));
        if (present == Fault.STAYS_SILENT) connection.awaitClose();
        if (present == Fault.WAITS) answers.acquire();
        if (present == Fault.NONE || present == Fault.WAITS) answer(connection, status);
    }

    private void answer(MockBackend.Connection connection, int code) {
        connection.send("HTTP/1.1 %d X\r\nconnection: close\r\ncontent-length: %d\r\n\r\n%s"
                .formatted(code, name.length(), name));
    }
}
