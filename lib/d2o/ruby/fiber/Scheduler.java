package d2o.ruby.fiber;

import d2o.loop.Loop;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/** Decides where and when the Fibers of one runtime run. */
sealed interface Scheduler permits LoopScheduler, JdkScheduler {
    Thread.Builder threadsFor(PooledFiber fiber);

    /** Runs {@code action} on a loop, in the order posted. This is how a Fiber reaches anything confined to one. */
    void post(Loop loop, Runnable action);

    /** Lets the other Fibers, and I/O, have a turn. */
    void pass(PooledFiber fiber);

    /** Lets the calling Fiber's thread do other work for a moment. If Fibers take turns, it keeps its own. */
    void pause();

    /** Whether a Fiber has paused and still has its turn, so that another could not run if it were started. */
    default boolean isInLongTurn() {
        return false;
    }

    /** Lets the Fiber that {@code wake} wakes run up to its next wait before the caller goes on. */
    void handOver(PooledFiber fiber, Runnable wake);

    /** Runs {@code work} on the calling Fiber without holding a loop, on {@code carriers} if that takes other threads. */
    default <T> T offLoop(Executor carriers, Supplier<T> work) {
        return work.get();
    }

    /** The Fiber is about to run Ruby: at the start of a job, or after a wait of ours. */
    default void enter(PooledFiber fiber) {}

    /** The Fiber stops running Ruby: at the end of a job, or for a wait of ours. */
    default void leave(PooledFiber fiber) {}

    /** Those of {@code pooledFibers} that are computing right now. Safe from any thread. */
    List<PooledFiber> computing(Collection<PooledFiber> pooledFibers);

    /** Whether a Fiber that computes does so on its loop, and keeps the other Fibers waiting. */
    boolean holdsLoop();
}
