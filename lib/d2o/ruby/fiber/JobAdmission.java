package d2o.ruby.fiber;

import d2o.http.Failure;
import d2o.loop.SharedLimit;
import d2o.metrics.Metric;
import d2o.metrics.Samples;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Decides which of a runtime's jobs may have a Fiber, and queues the others. Both the Fibers and the queue keep a
 * reserve that no one handler can take. It takes no lock, as a loop must share none with its Fibers.
 */
final class JobAdmission {
    private static final int QUEUE_LENGTH = 4096;
    private static final int MAX_KEYED_QUOTAS = 256;
    private static final Duration WAIT_FOR_FIBER = Duration.ofSeconds(1);

    /** Long enough to outlast a script that runs into the default {@code ruby.timeout}. */
    private static final int SECONDS_BEHIND_COMPUTING = 30;

    /** Quick handlers go before one that computes for long, or each of their requests would wait for one of its. */
    private static final Comparator<HandlerQuota> NEXT_FIRST = Comparator.<HandlerQuota>comparingLong(
                    quota -> quota.lastLongTurn)
            .thenComparingLong(quota -> quota.running.get());

    private static final Metric BUSY = Metric.gauge("d2o_fibers_busy", "Fibers that run or wait.", "runtime");
    private static final Metric LIMIT = Metric.gauge("d2o_fibers_limit", "The limit of ruby.max-fibers.", "runtime");
    private static final Metric QUEUED =
            Metric.gauge("d2o_fibers_queued", "Requests that wait for a Fiber.", "runtime");

    private final Scheduler scheduler;
    private final Runnable startQueued;
    private final SharedLimit fibers;
    private final SharedLimit places = newLimit(QUEUE_LENGTH);
    private final HandlerQuota common = new HandlerQuota();
    private final List<HandlerQuota> quotas = new CopyOnWriteArrayList<>(List.of(common));
    private final Map<Object, HandlerQuota> keyed = new ConcurrentHashMap<>();
    private final AtomicLong longTurns = new AtomicLong();

    /** @param startQueued called on a loop when {@link #poll} may have a job */
    JobAdmission(int maxFibers, Scheduler scheduler, Runnable startQueued) {
        this.fibers = newLimit(maxFibers);
        this.scheduler = scheduler;
        this.startQueued = startQueued;
    }

    void collect(Samples samples, String runtime) {
        samples.add(BUSY, (double) fibers.used(), runtime);
        samples.add(LIMIT, (double) fibers.size(), runtime);
        samples.add(QUEUED, (double) places.used(), runtime);
    }

    HandlerQuota newQuota() {
        HandlerQuota quota = new HandlerQuota();
        quotas.add(quota);
        return quota;
    }

    /** For a handler that is known only once its job runs. */
    HandlerQuota quotaFor(Object key) {
        HandlerQuota quota = keyed.get(key);
        if (quota != null) return quota;
        return keyed.size() < MAX_KEYED_QUOTAS ? keyed.computeIfAbsent(key, _ -> new HandlerQuota()) : common;
    }

    /** For the jobs that belong to no handler. */
    HandlerQuota commonQuota() {
        return common;
    }

    /** If this returns true, the handler has one more Fiber until {@link #leave}. */
    boolean tryEnter(HandlerQuota quota) {
        return fibers.tryTake(quota.running, 1);
    }

    /** Counts a Fiber towards another quota, if that may have one more. */
    boolean tryMove(HandlerQuota from, HandlerQuota to) {
        return fibers.tryMove(from.running, to.running, 1);
    }

    void leave(HandlerQuota quota) {
        fibers.giveBack(quota.running, 1);
    }

    /** As {@link #tryEnter}, but a job that cannot start is queued, or failed if there is no place for it. */
    boolean enterOrQueue(Job job) {
        HandlerQuota quota = job.quota();
        if (quota.waiting.get() == 0 && !scheduler.isInLongTurn() && tryEnter(quota)) return true;
        if (!places.tryTake(quota.waiting, 1)) {
            job.fail(refusal(quota));
            return false;
        }
        quota.queue.add(job);
        expireLater(job, SECONDS_BEHIND_COMPUTING);
        // A Fiber may have come free since the try.
        if (canStart(quota)) job.post(startQueued);
        return false;
    }

    boolean hasJobToStart() {
        return nextQuota() != null;
    }

    /** The queued job that is next, having entered; null if none may start now. */
    @Nullable
    Job poll() {
        for (HandlerQuota quota; (quota = nextQuota()) != null && tryEnter(quota); ) {
            Job job = quota.queue.poll();
            if (job != null) {
                places.giveBack(quota.waiting, 1);
                return job;
            }
            leave(quota);
        }
        return null;
    }

    void noteLongTurn(HandlerQuota quota) {
        quota.lastLongTurn = longTurns.incrementAndGet();
    }

    String describeShortage(HandlerQuota quota) {
        if (fibers.used() >= fibers.size()) return "all " + fibers.size() + " Fibers are busy (ruby.max-fibers)";
        return "this handler has %d of the %d Fibers, and the last are kept for other handlers (ruby.max-fibers)"
                .formatted(quota.running.get(), fibers.size());
    }

    private Failure refusal(HandlerQuota quota) {
        String reason = fibers.hasRoomFor(quota.running, 1)
                ? "too much is waiting for a script that computes; H2O.offload runs slow work beside other requests"
                : describeShortage(quota);
        return Failure.server(503, "Service Unavailable", reason);
    }

    private @Nullable HandlerQuota nextQuota() {
        if (places.used() == 0) return null;
        HandlerQuota next = null;
        for (HandlerQuota quota : quotas) {
            if (canStart(quota) && (next == null || NEXT_FIRST.compare(quota, next) < 0)) next = quota;
        }
        return next;
    }

    private boolean canStart(HandlerQuota quota) {
        return !quota.queue.isEmpty() && !scheduler.isInLongTurn() && fibers.hasRoomFor(quota.running, 1);
    }

    private void expireLater(Job job, int secondsLeft) {
        job.loop().schedule(WAIT_FOR_FIBER, () -> {
            if (job.fiber != null) return;
            HandlerQuota quota = job.quota();
            if (secondsLeft > 1 && fibers.hasRoomFor(quota.running, 1)) {
                expireLater(job, secondsLeft - 1);
                startQueued.run();
            } else if (quota.queue.remove(job)) {
                places.giveBack(quota.waiting, 1);
                job.fail(refusal(quota));
            }
        });
    }

    private SharedLimit newLimit(int size) {
        return new SharedLimit(size, SharedLimit.USUAL_HELD_PER_FREE, 1, this::hasSeveralHandlers);
    }

    /** The common quota is always there. */
    private boolean hasSeveralHandlers() {
        return quotas.size() > 2 || !keyed.isEmpty();
    }
}
