package d2o.ruby.fiber;

import d2o.http.Failure;
import d2o.ruby.errors.Backtraces;
import d2o.ruby.interop.Blocks;
import d2o.ruby.isolation.FiberState;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.jruby.Ruby;
import org.jruby.RubyThread;
import org.jruby.exceptions.RaiseException;
import org.jruby.exceptions.ThreadKill;
import org.jruby.ext.fiber.ThreadFiber;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/**
 * One pooled Fiber, which runs job after job. It has a Ruby thread of its own as its parent, so that a Mutex tells two
 * requests apart.
 */
final class PooledFiber {
    private static final String KEY = "d2o.fiber";

    /** How long the others are kept waiting for a lock inside the JVM, in case one of them holds it. */
    private static final Duration MAX_TURN_ON_LOCK = Duration.ofMillis(25);

    private static final Duration MAX_TURN_WHILE_ATOMIC = Duration.ofSeconds(30);

    private final FiberPool pool;
    private volatile @Nullable Job job;
    private volatile boolean retired;
    private volatile @Nullable Thread thread;
    private volatile @Nullable RubyThread own;

    /** The thread that is running for it: its own, or that of a nested Fiber which it has resumed. */
    private volatile @Nullable RubyThread innermost;

    /** The pooled Fiber that created the nested one being resumed, and so schedules it. */
    private @Nullable PooledFiber resumedCreator;

    private @Nullable FiberState state;
    private boolean finished;

    // Written by the Fiber alone. The watchdog and the status page may see them late.
    private int turns;
    private @Nullable String waitingFor;
    long idleSince;

    /** Whose Fiber this counts as; null while it is idle. */
    @Nullable
    HandlerQuota quota;

    boolean hasTurn;
    boolean atomic;
    boolean waitsAsStock;

    PooledFiber(FiberPool pool) {
        this.pool = pool;
    }

    /** The Fiber that the caller runs on; null on an ordinary thread. */
    static @Nullable PooledFiber current(ThreadContext context) {
        PooledFiber fiber = of(context.getThread());
        return fiber != null ? fiber : of(context.getFiberCurrentThread());
    }

    private static @Nullable PooledFiber of(RubyThread thread) {
        return (PooledFiber) thread.getInternalVariable(KEY);
    }

    void start(Job first) {
        assign(first);
        pool.scheduler().threadsFor(this).name("d2o-fiber").start(this::resumeUntilFinished);
    }

    void assign(Job next) {
        goOnWith(next);
        LockSupport.unpark(thread);
    }

    /** As {@link #assign}, for a Fiber that is running and needs no waking. */
    void goOnWith(Job next) {
        next.fiber = this;
        job = next;
    }

    /** Ends the Fiber once it has no job. Whatever may have left a trace on it calls this. */
    void retire() {
        retired = true;
        if (job == null) LockSupport.unpark(thread);
    }

    FiberPool pool() {
        return pool;
    }

    @Nullable
    Job job() {
        return job;
    }

    @Nullable
    RubyThread innermost() {
        return innermost;
    }

    /** The thread that is running, then the Fiber's own if that is another. */
    List<RubyThread> threads() {
        return Stream.of(innermost, own).filter(Objects::nonNull).distinct().toList();
    }

    int turns() {
        return turns;
    }

    void countTurn() {
        turns++;
    }

    @Nullable
    String waitingFor() {
        return waitingFor;
    }

    void setWaitingFor(@Nullable String what) {
        waitingFor = what;
    }

    boolean isInWait() {
        return waitingFor != null;
    }

    boolean isRunnable() {
        Thread running = innermostThread();
        return job != null && running != null && running.getState() == Thread.State.RUNNABLE;
    }

    boolean runsFibersOf(PooledFiber creator) {
        return equals(creator) || creator.equals(resumedCreator);
    }

    /** Makes a wait of ours look at its job again. */
    void wakeUp() {
        LockSupport.unpark(innermostThread());
    }

    /** How long this Fiber, which has just parked, keeps its turn; null if it is in a real wait. */
    @Nullable
    Duration timeToKeepTurn() {
        if (job == null) return null;
        if (atomic) return MAX_TURN_WHILE_ATOMIC;
        if (waitingFor != null) return null;
        RubyThread ruby = innermost;
        Thread parked = innermostThread();
        // A Fiber that is still starting up has run no script yet.
        if (ruby == null || parked == null) return null;
        ThreadContext context = ruby.getContext();
        if (context == null || ruby.stop_p(context).isTrue()) return null;
        Object blocker = LockSupport.getBlocker(parked);
        boolean onLock = blocker != null && blocker.getClass().getNestHost() == ReentrantLock.class;
        Thread.State status = parked.getState();
        return onLock || status == Thread.State.BLOCKED || status == Thread.State.RUNNABLE ? MAX_TURN_ON_LOCK : null;
    }

    /** Resumes a script's own Fiber, which another request of this runtime may have created. */
    IRubyObject resume(ThreadContext context, ThreadFiber nested, RubyThread inner, IRubyObject[] values) {
        RubyThread caller = context.getThread();
        RubyThread ownParent = caller.getFiberCurrentThread();
        RubyThread itsParent = inner.getFiberCurrentThread();
        PooledFiber creator = of(itsParent);
        PooledFiber formerCreator = resumedCreator;
        // JRuby refuses to resume a Fiber from another thread. To a script all requests are one thread.
        if (creator != null) caller.setFiberCurrentThread(itsParent);
        inner.setInternalVariable(KEY, this);
        resumedCreator = creator;
        innermost = inner;
        if (state != null) state.resuming(inner);
        try {
            return nested.resume(context, values);
        } finally {
            if (state != null) state.resumed(nested, inner);
            innermost = caller;
            resumedCreator = formerCreator;
            caller.setFiberCurrentThread(ownParent);
        }
    }

    private @Nullable Thread innermostThread() {
        RubyThread ruby = innermost;
        return ruby == null ? null : ruby.getNativeThread();
    }

    /** The parent thread. Its stack also holds the Fiber strongly, without which a collection would kill it. */
    private void resumeUntilFinished() {
        Ruby runtime = pool.runtime();
        ThreadContext context = runtime.getCurrentContext();
        RubyThread parent = context.getThread();
        parent.setInternalVariable(KEY, this);
        try {
            Block body = Blocks.of(context, (inner, _) -> serve(inner));
            ThreadFiber fiber = (ThreadFiber) runtime.getFiber().newInstance(context, body);
            fiber.resume(context, IRubyObject.NULL_ARRAY);
            while (!finished) {
                pool.scheduler().pass(this); // The handler called Fiber.yield.
                fiber.resume(context, IRubyObject.NULL_ARRAY);
            }
        } catch (RuntimeException | Error e) {
            Job interrupted = job;
            if (interrupted != null) interrupted.fail(Failure.internal("the Fiber died: " + e));
        } finally {
            pool.scheduler().leave(this);
            pool.remove(this);
            parent.dispose();
        }
    }

    private IRubyObject serve(ThreadContext context) {
        own = context.getThread();
        innermost = own;
        context.getThread().setInternalVariable(KEY, this);
        thread = Thread.currentThread();
        state = new FiberState(context);
        for (Job next; (next = awaitJob()) != null; ) {
            if (!dropStrayInterrupts(context)) {
                job = null;
                pool.resubmit(next);
                break;
            }
            pool.scheduler().enter(this);
            run(context, next);
            pool.scheduler().leave(this);
            job = null;
            if (!state.reset() || retired) break;
            pool.release(this);
        }
        finished = true;
        return context.nil;
    }

    private @Nullable Job awaitJob() {
        while (job == null && !retired) {
            LockSupport.park(this);
            Thread.interrupted();
        }
        return job;
    }

    private void run(ThreadContext context, Job next) {
        try {
            next.run(context);
        } catch (RaiseException e) {
            next.raised(context, e);
        } catch (Throwable e) {
            // A kill, or an overflow that may have corrupted JRuby's own stacks.
            retired = true;
            next.fail(Failure.internal(Backtraces.describe(context, e)));
        } finally {
            if (!next.finish()) retired = true;
        }
    }

    /** Drops what was raised at this Fiber while it had no request. Returns false if it was killed. */
    private static boolean dropStrayInterrupts(ThreadContext context) {
        while (true) {
            try {
                context.blockingThreadPoll();
                return true;
            } catch (RaiseException _) {
                context.setErrorInfo(context.nil);
            } catch (ThreadKill _) {
                return false;
            }
        }
    }
}
