package d2o.ruby.task;

import d2o.ruby.fiber.Job;
import java.util.stream.Stream;
import org.jruby.RubyThread;
import org.jruby.ext.thread.ConditionVariable;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * Whether one task or Thread is doing work that a request asked for. It is if a request started it, or while it has
 * taken a request's item from a queue and has not come back for the next.
 */
final class TaskActivity {
    private static final String KEY = "d2o.activity";

    private final boolean startedForRequest;

    /** The queue that it consumes, as far as is known. */
    private volatile @Nullable QueueUse source;

    private volatile boolean waiting;
    private volatile boolean hasItem;

    /** Whether it has found its queue empty since it last took an item. */
    private volatile boolean drained;

    /** Whether it is in an {@code IO.select} that has no timeout. */
    private volatile boolean selecting;

    TaskActivity(boolean startedForRequest) {
        this.startedForRequest = startedForRequest;
    }

    /** The caller's; null in a request, in a script's top level, and on a thread that no script started. */
    static @Nullable TaskActivity current(ThreadContext context) {
        Job job = Job.current(context);
        if (job != null) return job instanceof Task task ? task.activity : null;
        return of(context.getFiberCurrentThread());
    }

    static @Nullable TaskActivity of(RubyThread thread) {
        return (TaskActivity) thread.getInternalVariable(KEY);
    }

    /** Whether what the caller starts now is work for a request. */
    static boolean isForRequest(ThreadContext context) {
        TaskActivity activity = current(context);
        if (activity != null) return activity.startedForRequest || activity.hasItem;
        Job job = Job.current(context);
        return job != null && job.exchange() != null;
    }

    void attachTo(RubyThread thread) {
        thread.setInternalVariable(KEY, this);
    }

    /** @param waits whether it now blocks on the queue, rather than look again later */
    void foundEmpty(QueueUse queue, boolean waits) {
        // The other queues that it meets in the middle of an item are part of that work.
        if (hasItem && !queue.equals(source)) return;
        queue.markConsumed();
        source = queue;
        waiting = waits;
        drained = true;
        hasItem = false;
    }

    void took(QueueUse queue) {
        queue.markTakenFrom();
        drained = false;
        if (!startedForRequest && !hasItem && queue.carriesWork()) {
            source = queue;
            hasItem = true;
        }
        waiting = false;
    }

    void stoppedWaiting() {
        waiting = false;
    }

    void setSelecting(boolean selecting) {
        this.selecting = selecting;
    }

    /** The order of the checks is the order in which an item moves, so that it is seen in one place or the next. */
    boolean isBusy(@Nullable RubyThread runner) {
        QueueUse queue = source;
        if (queue != null && queue.hasWork()) return true;
        Thread thread = runner == null ? null : runner.getNativeThread();
        if (waiting && thread != null && thread.getState() == Thread.State.RUNNABLE) return true;
        if (!startedForRequest) return hasItem;
        // A request may be the one to start a worker that lasts, which is idle between its items like any other.
        if (queue != null && queue.wasTakenFrom() && (waiting || isIdleReactor(thread))) return false;
        // The idle threads of a pool wait so. Whoever will signal for a request's sake is busy in their own right.
        return !isInside(thread, ConditionVariable.class.getName());
    }

    /** A reactor, such as Action Cable's, empties its queue and then waits for its sockets or to be woken. */
    private boolean isIdleReactor(@Nullable Thread thread) {
        return drained && (selecting || isInside(thread, "org.nio4r.Selector"));
    }

    private static boolean isInside(@Nullable Thread thread, String className) {
        return thread != null
                && !thread.isVirtual()
                && Stream.of(thread.getStackTrace())
                        .anyMatch(frame -> frame.getClassName().equals(className));
    }
}
