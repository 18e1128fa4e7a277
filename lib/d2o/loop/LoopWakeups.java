package d2o.loop;

import io.netty.util.concurrent.SingleThreadEventExecutor;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import jdk.management.VirtualThreadSchedulerMXBean;

/**
 * Hands work from the JDK's threads to the loops. While Fibers queue for a core, waking a loop for each response would
 * only take that core from them, so it is woken once for all that a short time brings.
 */
public final class LoopWakeups {
    private static final Duration LONGEST_DELAY = Duration.ofMillis(2);

    /** With so many Fibers queued for each core, the delay is small beside the time spent in that queue. */
    private static final int BACKLOG_PER_CORE = 4;

    private final VirtualThreadSchedulerMXBean carriers =
            ManagementFactory.getPlatformMXBean(VirtualThreadSchedulerMXBean.class);
    private final Set<Loop> wakeupScheduled = ConcurrentHashMap.newKeySet();

    /** Actions run in the order given, whether or not they are delayed. */
    public void post(Loop loop, Runnable action) {
        boolean backlog = carriers.getQueuedVirtualThreadCount() >= (long) BACKLOG_PER_CORE * carriers.getParallelism();
        if (!backlog || !(loop.eventLoop() instanceof SingleThreadEventExecutor executor)) {
            loop.execute(action);
            return;
        }
        executor.lazyExecute(action);
        if (wakeupScheduled.add(loop)) loop.schedule(LONGEST_DELAY, () -> onWakeup(loop));
    }

    /** For a Fiber that is about to wait, perhaps for what it has posted. */
    public void wakeNow(Loop loop) {
        if (wakeupScheduled.contains(loop)) loop.execute(() -> {});
    }

    /** An action that still saw the wake-up scheduled is in the loop's queue, and a loop never sleeps with a task queued. */
    private void onWakeup(Loop loop) {
        wakeupScheduled.remove(loop);
    }
}
