package d2o.ruby.redis;

import d2o.loop.Loop;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.PendingCalls;
import d2o.ruby.fiber.ScriptMemory;
import d2o.ruby.fiber.Waits;
import java.util.concurrent.atomic.AtomicLong;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Counts a backend's reply against the request that asked for it, from its arrival until the script takes it. */
final class UnreadReply {
    private static final long RELEASED = -1;

    private final @Nullable PendingCalls calls;
    private final Loop loop;
    private final AtomicLong counted = new AtomicLong();

    UnreadReply(ThreadContext context) {
        Job job = Job.current(context);
        calls = job == null ? null : job.pendingCalls();
        loop = Waits.loop(context);
    }

    /** Safe on any loop. */
    void arrived(long bytes) {
        if (bytes > ScriptMemory.FREE_BYTES && counted.compareAndSet(0, bytes)) loop.execute(() -> hold(bytes));
    }

    /** For a subscription, whose reply is many messages: the size of all that are unread now. */
    void queued(long bytes) {
        long total = bytes > ScriptMemory.FREE_BYTES ? bytes : 0;
        long change = total - counted.getAndSet(total);
        if (change != 0) loop.execute(() -> hold(change));
    }

    void release(ThreadContext context) {
        long bytes = counted.getAndSet(RELEASED);
        if (bytes > 0) Waits.post(context, loop, () -> hold(-bytes));
    }

    /** Work outside a request cannot be ended, and might never give the room back. */
    private void hold(long change) {
        if (calls != null && calls.memory().isForRequest()) calls.memory().hold(change);
    }
}
