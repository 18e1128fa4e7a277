package d2o.ruby.fiber;

import d2o.http.Failure;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a runtime's jobs may have a Fiber, and queues the others. Both the Fibers and the queue keep a
 * reserve that no one handler can take. It takes no lock, as a loop must share none with its Fibers.
 */
final class JobAdmission {
    /** A handler may hold this many times what is still free: seven eighths of what the others leave. */
    private static final int HELD_PER_FREE = 7;

    private static final int QUEUE_LENGTH = 4096;
    private static final int MAX_KEYED_SHARES = 256;
    private static final Duration WAIT_FOR_FIBER = Duration.ofSeconds(1);

    /** Long enough to outlast a script that runs into the default {@code ruby.timeout}. */
    private static final int SECONDS_BEHIND_COMPUTING = 30;

    /** Quick handlers go before one that computes for long, or each of their requests would wait for one of its. */
    private static final Comparator<HandlerQuota> NEXT_FIRST = Comparator.<HandlerQuota>comparingLong(
                    share -> share.lastLongTurn)
            .thenComparingInt(share -> share.running.get());

    private final Scheduler scheduler;
    private final Runnable startQueued;
    private final Limit fibers;
    private final Limit places = new Limit(QUEUE_LENGTH);
    private final HandlerQuota common = new HandlerQuota();
    private final List<HandlerQuota> shares = new CopyOnWriteArrayList<>(List.of(common));
    private final Map<Object, HandlerQuota> keyed = new ConcurrentHashMap<>();
    private final AtomicLong longTurns = new AtomicLong();

    /** @param startQueued called on a loop when {@link #poll} may have a job */
    JobAdmission(int maxFibers, Scheduler scheduler, Runnable startQueued) {
        this.fibers = new Limit(maxFibers);
        this.scheduler = scheduler;
        this.startQueued = startQueued;
    }

    HandlerQuota newShare() {
        HandlerQuota share = new HandlerQuota();
        shares.add(share);
        return share;
    }

    /** For a handler that is known only once its job runs. */
    HandlerQuota shareFor(Object key) {
        HandlerQuota share = keyed.get(key);
        if (share != null) return share;
        return keyed.size() < MAX_KEYED_SHARES ? keyed.computeIfAbsent(key, _ -> new HandlerQuota()) : common;
    }

    /** For the jobs that belong to no handler. */
    HandlerQuota commonShare() {
        return common;
    }

    /** If this returns true, the share has one more Fiber until {@link #leave}. */
    boolean tryEnter(HandlerQuota share) {
        return fibers.tryTake(share.running);
    }

    /** Counts a Fiber towards another share, if that may have one more. */
    boolean tryMove(HandlerQuota from, HandlerQuota to) {
        if (!fibers.allows(to.running.get(), Math.max(0, fibers.size - fibers.used.get()))) return false;
        to.running.incrementAndGet();
        from.running.decrementAndGet();
        return true;
    }

    void leave(HandlerQuota share) {
        fibers.giveBack(share.running);
    }

    /** As {@link #tryEnter}, but a job that cannot start is queued, or failed if there is no place for it. */
    boolean enterOrQueue(Job job) {
        HandlerQuota share = job.share();
        if (share.waiting.get() == 0 && !scheduler.isInLongTurn() && tryEnter(share)) return true;
        if (!places.tryTake(share.waiting)) {
            job.fail(refusal(share));
            return false;
        }
        share.queue.add(job);
        expireLater(job, SECONDS_BEHIND_COMPUTING);
        // A Fiber may have come free since the try.
        if (canStart(share)) job.post(startQueued);
        return false;
    }

    boolean hasJobToStart() {
        return nextShare() != null;
    }

    /** The queued job that is next, having entered; null if none may start now. */
    @Nullable
    Job poll() {
        for (HandlerQuota share; (share = nextShare()) != null && tryEnter(share); ) {
            Job job = share.queue.poll();
            if (job != null) {
                places.giveBack(share.waiting);
                return job;
            }
            leave(share);
        }
        return null;
    }

    void noteLongTurn(HandlerQuota share) {
        share.lastLongTurn = longTurns.incrementAndGet();
    }

    String describeShortage(HandlerQuota share) {
        if (fibers.used.get() >= fibers.size) return "all " + fibers.size + " Fibers are busy (ruby.max-fibers)";
        return "this handler has %d of the %d Fibers, and the last are kept for other handlers (ruby.max-fibers)"
                .formatted(share.running.get(), fibers.size);
    }

    private Failure refusal(HandlerQuota share) {
        String reason = fibers.hasRoomFor(share.running)
                ? "too much is waiting for a script that computes; H2O.offload runs slow work beside other requests"
                : describeShortage(share);
        return Failure.server(503, "Service Unavailable", reason);
    }

    private @Nullable HandlerQuota nextShare() {
        if (places.used.get() == 0) return null;
        HandlerQuota next = null;
        for (HandlerQuota share : shares) {
            if (canStart(share) && (next == null || NEXT_FIRST.compare(share, next) < 0)) next = share;
        }
        return next;
    }

    private boolean canStart(HandlerQuota share) {
        return !share.queue.isEmpty() && !scheduler.isInLongTurn() && fibers.hasRoomFor(share.running);
    }

    private void expireLater(Job job, int secondsLeft) {
        job.loop().schedule(WAIT_FOR_FIBER, () -> {
            if (job.worker != null) return;
            HandlerQuota share = job.share();
            if (secondsLeft > 1 && fibers.hasRoomFor(share.running)) {
                expireLater(job, secondsLeft - 1);
                startQueued.run();
            } else if (share.queue.remove(job)) {
                places.giveBack(share.waiting);
                job.fail(refusal(share));
            }
        });
    }

    /** A number of things that the shares take from. */
    private final class Limit {
        final int size;
        final AtomicInteger used = new AtomicInteger();

        Limit(int size) {
            this.size = size;
        }

        boolean hasRoomFor(AtomicInteger held) {
            return allows(held.get(), size - used.get() - 1);
        }

        boolean tryTake(AtomicInteger held) {
            if (!allows(held.get(), size - used.incrementAndGet())) {
                used.decrementAndGet();
                return false;
            }
            held.incrementAndGet();
            return true;
        }

        void giveBack(AtomicInteger held) {
            held.decrementAndGet();
            used.decrementAndGet();
        }

        boolean allows(int held, long freeAfter) {
            return held <= HELD_PER_FREE * freeAfter || (freeAfter >= 0 && hasOneHandlerAtMost());
        }

        private boolean hasOneHandlerAtMost() {
            return shares.size() <= 2 && keyed.isEmpty();
        }
    }
}
