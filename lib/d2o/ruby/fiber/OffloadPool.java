package d2o.ruby.fiber;

import static java.util.concurrent.TimeUnit.SECONDS;

import d2o.loop.Platform;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.isolation.JavaThreadState;
import d2o.ruby.isolation.MatchState;
import d2o.ruby.isolation.Matches;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** A bounded pool of platform threads that run Ruby while a Fiber waits. All runtimes share it. */
public final class OffloadPool implements AutoCloseable {
    private static final int QUEUE_LENGTH = 4096;

    private final ThreadPoolExecutor pool;

    public OffloadPool(String name, int threads) {
        pool = new ThreadPoolExecutor(
                threads,
                threads,
                30,
                SECONDS,
                new LinkedBlockingQueue<>(QUEUE_LENGTH),
                Thread.ofPlatform()
                        .name(name + "-", 0)
                        .stackSize(Platform.STACK_BYTES)
                        .daemon()
                        .factory());
        pool.allowCoreThreadTimeOut(true);
    }

    /**
     * Returns what {@code work} returns, or raises what it raises. Off a Fiber it just runs in place. If the wait is
     * interrupted, work that has not started never does.
     */
    public IRubyObject run(ThreadContext context, String what, Function<ThreadContext, IRubyObject> work) {
        if (PooledFiber.current(context) == null) return work.apply(context);
        return await(context, what, new CompletableFuture<>(), work);
    }

    /** As {@link #run}, for a script's own code, which is stopped once it has had a thread for the job's timeout. */
    IRubyObject runWithinTimeout(ThreadContext context, String what, Function<ThreadContext, IRubyObject> work) {
        Job job = Job.current(context);
        if (job == null) return work.apply(context);
        CompletableFuture<IRubyObject> result = new CompletableFuture<>();
        try {
            return await(context, what, result, inner -> {
                try (var _ = job.fibers().watchdog().limitOffload(job, inner.getThread(), result)) {
                    return work.apply(inner);
                }
            });
        } catch (OffloadTimeout.Expired e) {
            throw RubyErrors.of(context, RubyErrors.COMPUTE_TIMEOUT, String.valueOf(e.getMessage()));
        }
    }

    private IRubyObject await(
            ThreadContext context,
            String what,
            CompletableFuture<IRubyObject> result,
            Function<ThreadContext, IRubyObject> work) {
        Matches matches = MatchState.of(context).current();
        try {
            pool.execute(() -> {
                if (!result.isDone()) complete(result, context.runtime.getCurrentContext(), matches, work);
            });
        } catch (RejectedExecutionException _) {
            throw RubyErrors.overloaded(context, "too much work is waiting for " + what);
        }
        try {
            return Waits.await(context, result, what);
        } finally {
            if (!result.isDone()) result.cancel(false);
        }
    }

    /**
     * Runs {@code work} on the calling Fiber, with its locks and its locals, while one of these threads carries it in
     * place of the loop. Unlike with {@link #run}, a system call that blocks cannot be interrupted.
     */
    public IRubyObject carry(ThreadContext context, String what, Supplier<IRubyObject> work) {
        PooledFiber fiber = PooledFiber.current(context);
        if (fiber == null) return work.get();
        return Waits.around(context, what, () -> fiber.pool().scheduler().offLoop(pool, work));
    }

    private static void complete(
            CompletableFuture<IRubyObject> result,
            ThreadContext context,
            Matches matches,
            Function<ThreadContext, IRubyObject> work) {
        JavaThreadState thread = new JavaThreadState();
        try {
            MatchState.of(context).use(matches);
            result.complete(work.apply(context));
        } catch (Throwable e) {
            result.completeExceptionally(e);
        } finally {
            // The next block gets a new Ruby thread, with nothing left of this one.
            context.getThread().dispose();
            thread.reset();
        }
    }

    @Override
    public void close() {
        pool.shutdownNow();
    }
}
