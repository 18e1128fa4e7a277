package d2o.ruby.fiber;

import d2o.loop.Loop;
import java.util.concurrent.atomic.AtomicLong;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Counts a backend's reply against the request that asked for it, from its arrival until the script takes it. */
public final class UnreadReply {
    private static final long RELEASED = -1;

    private final @Nullable PendingCalls calls;
    private final Loop loop;
    private final AtomicLong counted = new AtomicLong();

    public UnreadReply(ThreadContext context) {
        Job job = Job.current(context);
        calls = job == null ? null : job.pendingCalls();
        loop = Waits.loop(context);
    }

    /** Safe on any loop. */
    public void arrived(long bytes) {
        if (bytes > ScriptMemory.FREE_BYTES && counted.compareAndSet(0, bytes)) loop.execute(() -> hold(bytes));
    }

    public void release(ThreadContext context) {
        long bytes = counted.getAndSet(RELEASED);
        if (bytes > 0) Waits.post(context, loop, () -> hold(-bytes));
    }

    /** Work outside a request cannot be ended, and might never give the room back. */
    private void hold(long change) {
        if (calls != null && calls.memory().isForRequest()) calls.memory().hold(change);
    }
}
