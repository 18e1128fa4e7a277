package d2o.loop;

import io.netty.util.concurrent.Future;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A timer that is cheap to put off, as for every request or chunk: its task moves only when it comes due early. */
public final class Deadline {
    private final Loop loop;
    private final Duration usualLimit;
    private final Runnable action;
    private @Nullable Future<?> task;
    private long taskDue;
    private long due;
    private boolean running;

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
        due = System.nanoTime() + limit.toNanos();
        running = true;
        if (task != null && taskDue - due <= 0) return;
        if (task != null) task.cancel(false);
        schedule(limit);
    }

    public boolean isRunning() {
        return running;
    }

    public void stop() {
        running = false;
    }

    /** Also lets go of the task, and with it of the action's owner. */
    public void cancel() {
        running = false;
        if (task != null) task.cancel(false);
        task = null;
    }

    private void schedule(Duration delay) {
        taskDue = due;
        task = loop.schedule(delay, this::check);
    }

    private void check() {
        task = null;
        if (!running) return;
        long left = due - System.nanoTime();
        if (left > 0) {
            schedule(Duration.ofNanos(left));
            return;
        }
        running = false;
        action.run();
    }
}
