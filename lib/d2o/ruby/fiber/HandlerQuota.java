package d2o.ruby.fiber;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;

/** What one handler, with its tasks, has of a runtime's Fibers and of the queue for them. See {@link JobAdmission}. */
public final class HandlerQuota {
    final AtomicLong running = new AtomicLong();
    final AtomicLong waiting = new AtomicLong();
    final Queue<Job> queue = new ConcurrentLinkedQueue<>();

    /** Higher for a handler that has computed for long more recently; 0 for one that never has. */
    volatile long lastLongTurn;

    HandlerQuota() {}
}
