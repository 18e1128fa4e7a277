package d2o.ruby.fiber;

import d2o.loop.Loop;
import d2o.loop.LoopWakeups;
import java.lang.management.ManagementFactory;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import jdk.management.VirtualThreadSchedulerMXBean;
import org.jspecify.annotations.Nullable;

/**
 * Runs Fibers on the JDK's own scheduler, through public API alone. When they must take turns, a Fiber gives up its
 * turn only in {@link Waits}, so a stock socket keeps the runtime's other Fibers waiting, as it does in H2O.
 */
final class JdkScheduler implements Scheduler {
    private final @Nullable Semaphore turn;
    private final LoopWakeups wakeups = new LoopWakeups();

    JdkScheduler(boolean takingTurns) {
        this.turn = takingTurns ? new Semaphore(1, true) : null;
    }

    static int carriers() {
        return ManagementFactory.getPlatformMXBean(VirtualThreadSchedulerMXBean.class)
                .getParallelism();
    }

    @Override
    public Thread.Builder threadsFor(PooledFiber fiber) {
        return Thread.ofVirtual();
    }

    @Override
    public void post(Loop loop, Runnable action) {
        wakeups.post(loop, action);
    }

    @Override
    public void pass(PooledFiber fiber) {
        leave(fiber);
        pause();
        enter(fiber);
    }

    @Override
    public void pause() {
        LockSupport.parkNanos(1); // A yield would let in only those who are in the same one of the JDK's queues.
    }

    @Override
    public void handOver(PooledFiber fiber, Runnable wake) {
        wake.run();
    }

    @Override
    public void enter(PooledFiber fiber) {
        if (turn != null && !fiber.hasTurn) turn.acquireUninterruptibly();
        fiber.hasTurn = true;
        fiber.countTurn();
    }

    @Override
    public void leave(PooledFiber fiber) {
        if (turn != null && fiber.hasTurn) turn.release();
        fiber.hasTurn = false;
        Job job = fiber.job();
        if (job != null && fiber.isInWait()) wakeups.wakeNow(job.loop());
    }

    @Override
    public List<PooledFiber> computing(Collection<PooledFiber> pooledFibers) {
        return pooledFibers.stream()
                .filter(fiber -> !fiber.isInWait() && fiber.isRunnable())
                .toList();
    }

    @Override
    public boolean holdsLoop() {
        return false;
    }
}
