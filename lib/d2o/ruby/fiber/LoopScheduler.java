package d2o.ruby.fiber;

import d2o.loop.Carriers;
import d2o.loop.Loop;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs Fibers on the event loop's own thread, the moment that they are woken.
 *
 * <p>A virtual thread also parks where Ruby sees no wait: to switch to a nested Fiber, or for a lock inside the JVM.
 * So that code between two waits is atomic all the same, a Fiber keeps the <em>turn</em> through those, and only its
 * own continuations run meanwhile. It also keeps the turn through the pauses of a long computation, in which the loop
 * does its I/O.
 *
 * <p>The fields are touched only on the loop's platform thread: by the loop, or by a Fiber that it is carrying.
 */
@SuppressWarnings("ThreadPriorityCheck") // On a virtual thread, yielding is exact: it goes back to its scheduler.
final class LoopScheduler implements Scheduler {
    /** After so many turns in a row, I/O gets one. */
    private static final int TURNS_IN_A_ROW = 128;

    /** A thread that yields so often in a row is spinning for someone else, who must be let in. */
    private static final int YIELDS_IN_A_ROW = 64;

    private static final int OUTBOX_LIMIT = 1024;

    private record Ready(PooledFiber fiber, Runnable continuation) {}

    /** Where the running Fiber asked to be put when it yields. */
    private enum Yield {
        AFTER_IO,
        AFTER_WOKEN,
        AFTER_IO_KEEPING_TURN
    }

    /** A Fiber's time on other threads than the loop's. */
    private static final class OffLoopRun {
        final Executor carriers;

        @Nullable
        Runnable continuation;

        OffLoopRun(Executor carriers) {
            this.carriers = carriers;
        }
    }

    private final Loop loop;
    private final Thread loopThread;
    private final Runnable afterLongTurn;
    private final ArrayDeque<Ready> ready = new ArrayDeque<>();
    private final ArrayDeque<Runnable> own = new ArrayDeque<>();
    private final ArrayDeque<Runnable> outbox = new ArrayDeque<>();
    private final Map<Runnable, OffLoopRun> offLoopRuns = new ConcurrentHashMap<>();
    private volatile @Nullable PooledFiber holder;
    private @Nullable OffLoopRun leavingLoop;
    private @Nullable Future<?> grace;
    private @Nullable Yield yield;
    private boolean handingOver;
    private @Nullable Ready woken;
    private boolean gaveUpTurn;
    private boolean draining;
    private boolean paused;
    private volatile boolean inLongTurn;

    LoopScheduler(Loop loop, Runnable afterLongTurn) {
        this.loop = loop;
        this.afterLongTurn = afterLongTurn;
        this.loopThread = loop.eventLoop()
                .submit(Thread::currentThread)
                .syncUninterruptibly()
                .getNow();
    }

    @Override
    public Thread.Builder threadsFor(PooledFiber fiber) {
        return Carriers.scheduledBy(continuation -> submit(fiber, continuation));
    }

    @Override
    public void post(Loop target, Runnable action) {
        if (!isCarried()) {
            executeUnlessClosed(action);
            return;
        }
        outbox.add(action);
        if (outbox.size() >= OUTBOX_LIMIT) Thread.yield();
    }

    @Override
    public void pass(PooledFiber fiber) {
        if (isCarried()) yieldTo(Yield.AFTER_IO);
        else Thread.yield();
    }

    @Override
    public void pause() {
        if (isCarried() && !handingOver) yieldTo(Yield.AFTER_IO_KEEPING_TURN);
    }

    @Override
    public boolean isInLongTurn() {
        return inLongTurn;
    }

    @Override
    public void handOver(PooledFiber fiber, Runnable wake) {
        if (!isCarried()) {
            wake.run();
            return;
        }
        handingOver = true;
        try {
            wake.run();
        } finally {
            handingOver = false;
        }
        if (woken != null) yieldTo(Yield.AFTER_WOKEN);
    }

    @Override
    public <T> T offLoop(Executor carriers, Supplier<T> work) {
        if (!isCarried()) return work.get();
        OffLoopRun run = new OffLoopRun(carriers);
        leavingLoop = run;
        Thread.yield();
        Runnable continuation = run.continuation;
        if (continuation == null) {
            leavingLoop = null; // A pinned thread cannot leave.
            return work.get();
        }
        try {
            return work.get();
        } finally {
            offLoopRuns.remove(continuation);
            Thread.yield();
        }
    }

    @Override
    public List<PooledFiber> computing(Collection<PooledFiber> pooledFibers) {
        PooledFiber fiber = holder;
        return fiber == null || fiber.isInWait() ? List.of() : List.of(fiber);
    }

    @Override
    public boolean holdsLoop() {
        return true;
    }

    private void yieldTo(Yield where) {
        yield = where;
        Thread.yield();
        if (yield == null) return;
        // A pinned thread cannot yield, and just goes on.
        yield = null;
        if (woken != null) ready.addFirst(woken);
        woken = null;
    }

    /** Whether the caller is a Fiber that this scheduler is running. */
    private boolean isCarried() {
        return Carriers.current().equals(loopThread) && draining;
    }

    private void submit(PooledFiber owner, Runnable continuation) {
        if (runsOffLoop(continuation)) return;
        if (!Thread.currentThread().equals(loopThread) && !isCarried()) {
            executeUnlessClosed(() -> submit(owner, continuation));
            return;
        }
        PooledFiber fiber = holder;
        if (handingOver && woken == null) woken = new Ready(owner, continuation);
        else if (fiber != null && yield != null) requeue(new Ready(fiber, continuation), yield);
        else if (fiber != null && fiber.runsFibersOf(owner)) own.add(continuation);
        else ready.add(new Ready(owner, continuation));
        drain();
    }

    private boolean runsOffLoop(Runnable continuation) {
        if (Thread.currentThread().equals(loopThread) && leavingLoop != null) {
            leavingLoop.continuation = continuation;
            offLoopRuns.put(continuation, leavingLoop);
            leavingLoop = null;
        }
        OffLoopRun run = offLoopRuns.isEmpty() ? null : offLoopRuns.get(continuation);
        if (run == null) return false;
        try {
            run.carriers.execute(continuation);
            return true;
        } catch (RejectedExecutionException _) {
            return false; // The loop has to do it after all.
        }
    }

    private void requeue(Ready yielded, Yield where) {
        yield = null;
        if (where == Yield.AFTER_IO_KEEPING_TURN) {
            own.addFirst(yielded.continuation());
            paused = true;
            inLongTurn = true;
            afterIo(() -> paused = false);
            return;
        }
        gaveUpTurn = true;
        if (where == Yield.AFTER_IO) {
            afterIo(() -> ready.add(yielded));
            return;
        }
        ready.addFirst(yielded);
        if (woken != null) ready.addFirst(woken);
        woken = null;
    }

    private void drain() {
        if (draining) return;
        draining = true;
        try {
            for (int turns = 0; !paused && (holder == null ? !ready.isEmpty() : !own.isEmpty()); turns++) {
                if (turns == TURNS_IN_A_ROW) {
                    afterIo(() -> {});
                    return;
                }
                runTurn();
                emptyOutbox();
            }
        } finally {
            draining = false;
        }
    }

    private void runTurn() {
        PooledFiber fiber = holder;
        if (fiber == null) {
            Ready next = ready.remove();
            fiber = next.fiber();
            fiber.countTurn();
            holder = fiber;
            own.add(next.continuation());
        } else if (grace != null) {
            grace.cancel(false);
        }
        gaveUpTurn = false;
        runOwnContinuations(fiber);
        if (paused) return;
        Duration keepFor = gaveUpTurn ? null : fiber.timeToKeepTurn();
        grace = keepFor == null ? null : loop.schedule(keepFor, this::takeTurnAway);
        if (keepFor == null) endTurn();
    }

    private void runOwnContinuations(PooledFiber fiber) {
        int yields = 0;
        for (Runnable continuation; !paused && (continuation = own.poll()) != null; ) {
            continuation.run();
            yields = !paused && continuation.equals(own.peek()) ? yields + 1 : 0;
            if (outbox.size() >= OUTBOX_LIMIT) {
                emptyOutbox();
                yields = 0;
            }
            if (yields == YIELDS_IN_A_ROW) requeue(new Ready(fiber, own.remove()), Yield.AFTER_IO);
        }
    }

    private void takeTurnAway() {
        grace = null;
        if (own.isEmpty()) endTurn();
        drain();
    }

    private void endTurn() {
        holder = null;
        if (!inLongTurn) return;
        inLongTurn = false;
        afterIo(afterLongTurn);
    }

    private void emptyOutbox() {
        for (Runnable action; (action = outbox.poll()) != null; ) {
            try {
                action.run();
            } catch (RuntimeException e) {
                loop.platform().errorLog().log("while serving a Fiber: " + e);
            }
        }
    }

    /** Netty picks up scheduled tasks only after a round of I/O, unlike those given to {@code execute}. */
    private void afterIo(Runnable action) {
        loop.schedule(Duration.ZERO, () -> {
            action.run();
            drain();
        });
    }

    private void executeUnlessClosed(Runnable action) {
        try {
            loop.execute(action);
        } catch (RejectedExecutionException _) {
            // The server has stopped, and whoever woke the Fiber is not at fault.
        }
    }
}
