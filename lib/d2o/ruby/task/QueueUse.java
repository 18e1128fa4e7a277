package d2o.ruby.task;

import java.util.function.BooleanSupplier;

/** What has been seen of one Queue or Channel: whether requests feed it, and whether a task or Thread drains it. */
final class QueueUse {
    private final BooleanSupplier isEmpty;
    private volatile boolean fed;
    private volatile boolean consumed;
    private volatile boolean takenFrom;

    QueueUse(BooleanSupplier isEmpty) {
        this.isEmpty = isEmpty;
    }

    void markFed() {
        fed = true;
    }

    /** A consumer has found it empty. That tells a queue of jobs from a pool of spare connections. */
    void markConsumed() {
        consumed = true;
    }

    void markTakenFrom() {
        takenFrom = true;
    }

    /** False for a queue that is still to bring its one answer. */
    boolean wasTakenFrom() {
        return takenFrom;
    }

    boolean isEmpty() {
        return isEmpty.getAsBoolean();
    }

    boolean carriesWork() {
        return fed && consumed;
    }

    boolean hasWork() {
        return carriesWork() && !isEmpty();
    }
}
