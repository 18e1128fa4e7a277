package d2o.ruby.fiber;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ScheduledExecutorService;

/**
 * Makes a Fiber that computes for long pause at a {@linkplain Checkpoints checkpoint} after each slice of time, so that
 * its thread serves others in between. It samples, which costs a short job nothing. Confined to the watchdog's thread.
 */
final class TimeSlicer {
    private static final long SLICE_MILLIS = 2;

    private final ScheduledExecutorService thread;

    /** The turn in which each Fiber was computing at the last sample of its pool. */
    private final Map<FiberPool, Map<PooledFiber, Integer>> samples = new HashMap<>();

    private final Map<PooledFiber, LongTurn> longTurns = new HashMap<>();
    private boolean slicing;

    TimeSlicer(ScheduledExecutorService thread) {
        this.thread = thread;
    }

    /** Starts slicing those who are still in the turn in which the last sample found them. */
    void sample(FiberPool pool, Collection<PooledFiber> computing) {
        Map<PooledFiber, Integer> before = samples.getOrDefault(pool, Map.of());
        Map<PooledFiber, Integer> now = new HashMap<>();
        for (PooledFiber fiber : computing) {
            Integer turn = fiber.turns();
            now.put(fiber, turn);
            if (turn.equals(before.get(fiber))) longTurns.computeIfAbsent(fiber, LongTurn::new);
        }
        if (now.isEmpty()) samples.remove(pool);
        else samples.put(pool, now);
        if (!slicing) endSlice();
    }

    /** Those of the pool's Fibers that have more to compute, and are letting others run. */
    List<PooledFiber> paused(FiberPool pool) {
        List<PooledFiber> paused = new ArrayList<>();
        longTurns.forEach((fiber, turn) -> {
            if (turn.paused && fiber.pool().equals(pool)) paused.add(fiber);
        });
        return paused;
    }

    /** Lets go of pools that have been closed. */
    void keepOnly(Collection<FiberPool> pools) {
        samples.keySet().retainAll(pools);
    }

    /** Call this once the thread has ended. */
    void close() {
        longTurns.keySet().forEach(Checkpoints::withdraw);
    }

    private void endSlice() {
        longTurns.values().removeIf(turn -> !turn.requestPause());
        slicing = !longTurns.isEmpty();
        if (slicing) thread.schedule(this::endSlice, SLICE_MILLIS, MILLISECONDS);
    }

    private static final class LongTurn {
        private final PooledFiber fiber;
        private final int number;
        volatile boolean paused;

        LongTurn(PooledFiber fiber) {
            this.fiber = fiber;
            this.number = fiber.turns();
        }

        /** Returns false once the turn is over. */
        boolean requestPause() {
            if (paused) return true;
            boolean goesOn = fiber.turns() == number && fiber.pool().isComputing(fiber);
            if (goesOn) Checkpoints.request(fiber, this::pause);
            else Checkpoints.withdraw(fiber);
            return goesOn || paused;
        }

        /** Runs on the Fiber. */
        private void pause() {
            if (fiber.turns() != number) return;
            paused = true;
            try {
                fiber.pool().pause(fiber);
            } finally {
                paused = false;
            }
        }
    }
}
