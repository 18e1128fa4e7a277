package d2o.ruby.fiber;

import d2o.http.Failure;
import d2o.loop.Loop;
import d2o.ruby.errors.RubyErrors;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jruby.RubyThread;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** The one way in which our own Ruby API waits. It works on any Ruby thread, and {@code Thread#raise} interrupts it. */
public final class Waits {
    private static final long FOREVER = Long.MAX_VALUE;

    private Waits() {}

    /** The loop that serves the caller: its request's, or else its runtime's. */
    public static Loop loop(ThreadContext context) {
        Job job = Job.current(context);
        return job == null ? FiberPool.of(context).home() : job.loop();
    }

    /** Runs {@code action} on {@code loop}: at the latest when the caller next waits. */
    public static void post(ThreadContext context, Loop loop, Runnable action) {
        FiberPool.of(context).scheduler().post(loop, action);
    }

    /**
     * Parks until {@code future} is done, and throws its failure as it is.
     *
     * @param what what the status page says that the Fiber waits for
     */
    public static <T> T await(ThreadContext context, CompletableFuture<T> future, String what) {
        return await(context, future, what, false);
    }

    /** As {@link #await}, but raises {@code H2O::ClientLeft} if the job is cancelled. */
    public static <T> T awaitForClient(ThreadContext context, CompletableFuture<T> future, String what) {
        return await(context, future, what, true);
    }

    /** Returns early after {@code Thread#wakeup}. A null duration has no end. */
    static void sleep(ThreadContext context, @Nullable Duration duration) {
        long start = System.nanoTime();
        long nanos = duration == null ? FOREVER : duration.toNanos();
        Parking parking = new Parking();
        around(context, "sleep", () -> {
            for (long left = nanos; left > 0 && !parking.woken; left = nanos - (System.nanoTime() - start)) {
                raiseIfClientLeft(context);
                parking.park(context, duration == null ? FOREVER : left);
            }
            return context.nil;
        });
    }

    /** Runs a call that waits in some other way, as a wait of ours: it gives up the turn and shows on the status page. */
    public static <T> T around(ThreadContext context, String what, Supplier<T> waiting) {
        PooledFiber fiber = PooledFiber.current(context);
        if (fiber == null || fiber.isInWait()) return waiting.get();
        Scheduler scheduler = fiber.pool().scheduler();
        fiber.setWaitingFor(what);
        if (!fiber.atomic) scheduler.leave(fiber);
        try {
            return waiting.get();
        } finally {
            scheduler.enter(fiber);
            fiber.countTurn();
            fiber.setWaitingFor(null);
        }
    }

    /**
     * Parks once on behalf of a stock library, which hears that its client left only when a stream is abandoned.
     *
     * @param parking returns early when its thread is unparked
     */
    public static void parkAsStock(ThreadContext context, String what, Runnable parking) {
        PooledFiber fiber = PooledFiber.current(context);
        if (fiber != null) fiber.waitsAsStock = true;
        try {
            around(context, what, () -> {
                new Parking().park(context, parking);
                return context.nil;
            });
        } finally {
            if (fiber != null) fiber.waitsAsStock = false;
        }
    }

    /** Keeps the runtime's other Fibers out while {@code work} waits. The loop goes on with I/O. */
    public static <T> T atomically(ThreadContext context, Supplier<T> work) {
        PooledFiber fiber = PooledFiber.current(context);
        if (fiber == null || fiber.atomic) return work.get();
        fiber.atomic = true;
        try {
            return work.get();
        } finally {
            fiber.atomic = false;
        }
    }

    /** Lets the Fiber that {@code wake} wakes run up to its next wait before the caller goes on. */
    public static void handOver(ThreadContext context, Runnable wake) {
        PooledFiber fiber = PooledFiber.current(context);
        if (fiber == null) wake.run();
        else fiber.pool().scheduler().handOver(fiber, wake);
    }

    /** Raises {@code H2O::ClientLeft}, and counts the script as told. */
    public static RuntimeException clientLeft(ThreadContext context) {
        Job job = Job.current(context);
        if (job != null) job.takeClientLeft();
        return RubyErrors.clientLeft(context);
    }

    /** Whether a failure means only that the client has gone. */
    public static boolean isClientLeft(Throwable cause) {
        return cause instanceof Failure failure
                && failure.status() == Failure.clientLeft().status();
    }

    private static <T> T await(ThreadContext context, CompletableFuture<T> future, String what, boolean forClient) {
        if (!future.isDone()) {
            Parking parking = new Parking();
            future.whenComplete((_, _) -> LockSupport.unpark(parking.thread));
            around(context, what, () -> {
                while (!future.isDone()) {
                    if (forClient) raiseIfClientLeft(context);
                    parking.park(context, FOREVER);
                }
                return context.nil;
            });
        }
        if (future.state() != CompletableFuture.State.FAILED) return future.join();
        Throwable cause = future.exceptionNow();
        if (isClientLeft(cause)) throw clientLeft(context);
        if (cause instanceof RaiseException raised) context.setErrorInfo(raised.getException());
        if (cause instanceof Error error) throw error;
        throw cause instanceof RuntimeException unchecked ? unchecked : Failure.of(cause);
    }

    private static void raiseIfClientLeft(ThreadContext context) {
        Job job = Job.current(context);
        if (job != null && job.takeClientLeft()) throw RubyErrors.clientLeft(context);
    }

    /** Parks in a way that JRuby can interrupt. */
    private static final class Parking implements RubyThread.Task<Runnable, Runnable> {
        final Thread thread = Thread.currentThread();
        volatile boolean woken;

        void park(ThreadContext context, long nanos) {
            park(context, nanos == FOREVER ? () -> LockSupport.park(this) : () -> LockSupport.parkNanos(this, nanos));
        }

        void park(ThreadContext context, Runnable parking) {
            try {
                context.getThread().executeTaskBlocking(context, parking, this);
            } catch (InterruptedException e) {
                throw new AssertionError("parking throws nothing", e);
            }
        }

        @Override
        public Runnable run(ThreadContext context, Runnable parking) {
            parking.run();
            Thread.interrupted();
            return parking;
        }

        @Override
        public void wakeup(RubyThread ruby, Runnable parking) {
            woken = true;
            LockSupport.unpark(thread);
        }
    }
}
