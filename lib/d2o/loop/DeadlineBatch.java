package d2o.loop;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * The deadlines of one loop that were restarted in the last few milliseconds. They begin together, at one reading of the
 * clock. Most are cancelled or restarted before that, and so cost neither a reading nor a scheduled task.
 */
final class DeadlineBatch {
    private static final Duration DELAY = Duration.ofMillis(20);

    private final Loop loop;
    private final List<Deadline> members = new ArrayList<>();
    private boolean scheduled;

    DeadlineBatch(Loop loop) {
        this.loop = loop;
    }

    void add(Deadline deadline) {
        if (deadline.indexInBatch != Deadline.NOT_IN_BATCH) return;
        deadline.indexInBatch = members.size();
        members.add(deadline);
        if (scheduled) return;
        loop.schedule(DELAY, this::begin);
        scheduled = true;
    }

    void remove(Deadline deadline) {
        if (deadline.indexInBatch == Deadline.NOT_IN_BATCH) return;
        Deadline last = members.getLast();
        members.set(deadline.indexInBatch, last);
        members.removeLast();
        last.indexInBatch = deadline.indexInBatch;
        deadline.indexInBatch = Deadline.NOT_IN_BATCH;
    }

    private void begin() {
        scheduled = false;
        long now = System.nanoTime();
        while (!members.isEmpty()) {
            Deadline deadline = members.getLast();
            remove(deadline);
            deadline.begin(now);
        }
    }
}
