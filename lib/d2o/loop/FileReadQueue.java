package d2o.loop;

import io.netty.util.concurrent.Future;
import java.util.LinkedHashSet;
import java.util.SequencedSet;

/**
 * Lets the bodies of one loop read from disk a few at a time, in turn. Thousands of streams at once would otherwise
 * overflow the pool for blocking work, and fill memory with chunks faster than the loop can send them.
 */
public final class FileReadQueue {
    public interface Reader {
        /** Called when it is this reader's turn. The next one may start once the future is done. */
        Future<?> startRead();
    }

    private static final int MAX_RUNNING = 64;
    private static final int SHARED_BYTES = 16 << 20;

    /** A body has one read open at a time, so the open streams bound this. */
    private final SequencedSet<Reader> waiting = new LinkedHashSet<>();

    private int running;
    private int bodies;

    /** A body is about to read for the first time. {@link #leave} must follow. */
    public void join() {
        bodies++;
    }

    /** How much one body may read at once: each may be left holding a chunk until its client takes it. */
    public int share() {
        return SHARED_BYTES / bodies;
    }

    public void add(Reader body) {
        waiting.add(body);
        startNext();
    }

    public void leave(Reader body) {
        bodies--;
        waiting.remove(body);
    }

    private void startNext() {
        if (running == MAX_RUNNING || waiting.isEmpty()) return;
        running++;
        Future<?> read = waiting.removeFirst().startRead();
        read.addListener(_ -> {
            running--;
            startNext();
        });
    }
}
