package d2o.loop;

import io.netty.util.concurrent.Future;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A timer that is cheap to start and to put off, as for every request or chunk: its task moves only when it comes due
 * early. A limit of a second or more begins a moment late, with its {@link DeadlineBatch}. Confined to its loop.
 */
public final class Deadline {
    static final int NOT_IN_BATCH = -1;

    private final Loop loop;
    private final Duration usualLimit;
    private final Runnable action;
    private @Nullable Future<?> task;
    private Duration limit = Duration.ZERO;
    private long taskDue;
    private long due;
    private boolean running;

    int indexInBatch = NOT_IN_BATCH;

    /** One that is given a limit at each {@link #restart(Duration)}. */
    public Deadline(Loop loop, Runnable action) {
        this(loop, Duration.ZERO, action);
    }

    /** @param usualLimit for {@link #restart()}; zero for none */
    public Deadline(Loop loop, Duration usualLimit, Runnable action) {
        this.loop = loop;
        this.usualLimit = usualLimit;
        this.action = action;
    }

    public void restart() {
        if (!usualLimit.isZero()) restart(usualLimit);
    }

    /** A limit of zero runs out at once. */
    public void restart(Duration limit) {
        assert loop.isCurrent();
        this.limit = limit;
        running = true;
        if (limit.toSeconds() > 0) {
            loop.deadlines().add(this);
        } else {
            loop.deadlines().remove(this);
            begin(System.nanoTime());
        }
    }

    public boolean isRunning() {
        return running;
    }

    public void stop() {
        running = false;
    }

    /** Also lets go of the task, and with it of the action's owner. */
    public void cancel() {
        assert indexInBatch == NOT_IN_BATCH || loop.isCurrent();
        running = false;
        loop.deadlines().remove(this);
        if (task != null) task.cancel(false);
        task = null;
    }

    /** The limit counts from {@code now}. */
    void begin(long now) {
        if (!running) return;
        due = now + limit.toNanos();
        if (task != null && taskDue - due <= 0) return;
        if (task != null) task.cancel(false);
        schedule(limit);
    }

    private void schedule(Duration delay) {
        taskDue = due;
        task = loop.schedule(delay, this::check);
    }

    private void check() {
        task = null;
        if (!running || indexInBatch != NOT_IN_BATCH) return;
        long left = due - System.nanoTime();
        if (left > 0) {
            schedule(Duration.ofNanos(left));
            return;
        }
        running = false;
        action.run();
    }
}
