package d2o.handler.file;

import d2o.core.Exchange;
import d2o.http.Failure;
import d2o.loop.Loop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Lets the requests of one round of a loop share their {@code stat} calls. They wait until it has read them all, so
 * every call comes after every request that relies on it, and none can see a file as it was before it arrived.
 */
final class StatBatch {
    /** Enough to make the calls' cost vanish; a longer wait would only push the requests out of the CPU's cache. */
    private static final int MAX_WAITING = 100;

    @FunctionalInterface
    interface Step {
        void run(Exchange exchange, StatBatch batch);
    }

    private record Waiting(Exchange exchange, Step step) {}

    private final Loop loop;
    private final Map<String, FileStatus> found = new HashMap<>();
    private List<Waiting> waiting = new ArrayList<>();
    private boolean running;

    StatBatch(Loop loop) {
        this.loop = loop;
    }

    void join(Exchange exchange, Step step) {
        waiting.add(new Waiting(exchange, step));
        if (waiting.size() == 1) loop.deferred().add(this::run);
        else if (waiting.size() >= MAX_WAITING && !running) run();
    }

    /** Only for a {@link Step}, while it runs. */
    FileStatus stat(String name) {
        assert running;
        return found.computeIfAbsent(name, FileStatus::of);
    }

    private void run() {
        List<Waiting> batch = waiting;
        if (batch.isEmpty()) return;
        waiting = new ArrayList<>(batch.size());
        running = true;
        try {
            batch.forEach(this::run);
        } finally {
            running = false;
            found.clear();
        }
    }

    private void run(Waiting next) {
        try {
            if (!next.exchange().isEnded()) next.step().run(next.exchange(), this);
        } catch (RuntimeException e) {
            next.exchange().fail(Failure.of(e));
        }
    }
}
