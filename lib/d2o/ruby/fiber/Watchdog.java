package d2o.ruby.fiber;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import d2o.http.Failure;
import d2o.loop.ErrorLog;
import d2o.ruby.errors.Backtraces;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.interop.RegexpMatch;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.jruby.RubyThread;
import org.jruby.runtime.ThreadContext;

/**
 * The one thread that acts on Fibers from outside. It samples who is computing, which costs a request nothing, and
 * has a job that does so for long paused, and stopped at its timeout. It also ends overdue {@link OffloadTimeout}s and Regexp
 * matches, and lets idle Fibers go.
 */
public final class Watchdog implements AutoCloseable {
    private static final Duration TICK = Duration.ofMillis(100);

    /** A tick that comes later than this was held up with the whole process, and no script ran meanwhile. */
    private static final Duration LONGEST_TICK = TICK.multipliedBy(2);

    /** A loop is sampled more often, as files and proxying wait until a long turn has been noticed. */
    private static final Duration LOOP_SAMPLES = Duration.ofMillis(20);

    private static final Duration WORTH_A_REPORT = Duration.ofSeconds(1);
    private static final int TICKS_UNTIL_STUCK = 30;

    private final ErrorLog log;
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().name("d2o-watchdog").daemon().factory());
    private final Set<FiberPool> pools = ConcurrentHashMap.newKeySet();
    private final Map<Thread, OffloadTimeout> offloadTimeouts = new ConcurrentHashMap<>();
    private final List<TimedOutJob> timedOut = new ArrayList<>();
    private Map<Job, ComputeTime> computeTimes = Map.of();
    private final TimeSlicer slicer = new TimeSlicer(thread);
    private final RegexpTimeouts regexps;
    private long lastTick = System.nanoTime();

    /** In nanoseconds. It stands still while the process does: for a signal, a collection, or a move of its machine. */
    private volatile long clock;

    public Watchdog(ErrorLog log) {
        this.log = log;
        this.regexps = new RegexpTimeouts(log);
        thread.scheduleWithFixedDelay(this::sampleLoops, 0, LOOP_SAMPLES.toMillis(), MILLISECONDS);
        thread.scheduleWithFixedDelay(this::tick, TICK.toMillis(), TICK.toMillis(), MILLISECONDS);
    }

    @Override
    public void close() {
        thread.shutdownNow();
        thread.close();
        slicer.close();
    }

    void watch(FiberPool pool) {
        pools.add(pool);
    }

    void unwatch(FiberPool pool) {
        pools.remove(pool);
    }

    /** A coarse clock that is cheap to read. */
    long seconds() {
        return NANOSECONDS.toSeconds(clock);
    }

    /** As a config has it. */
    static String inSeconds(Duration duration) {
        return BigDecimal.valueOf(duration.toMillis(), 3).stripTrailingZeros().toPlainString();
    }

    /** Raising takes JRuby's locks, so a loop leaves it to this thread. */
    void tellThatClientLeft(Job job) {
        thread.execute(() -> raiseClientLeft(job));
    }

    private void raiseClientLeft(Job job) {
        PooledFiber fiber = job.fiber;
        if (fiber == null || job.isFinished()) return;
        if (job.fibers().scheduler().isInLongTurn() && job.fibers().isComputing(fiber)) {
            // It is between two waits, where its code must not be cut short.
            thread.schedule(() -> raiseClientLeft(job), LOOP_SAMPLES.toMillis(), MILLISECONDS);
            return;
        }
        RubyThread target = fiber.innermost();
        if (target == null || !job.claimForInterrupt() || !job.takeClientLeft()) return;
        target.raise(RubyErrors.unraised(contextFor(job), "H2O::ClientLeft", RubyErrors.CLIENT_LEFT));
    }

    /** Raises first, so that the script can clean up. A kill gets past {@code rescue}, and a raise out of {@code ensure}. */
    static void tryToStop(Job job, RubyThread target, int triesSoFar) {
        if (triesSoFar % 6 == 3) {
            target.kill();
        } else if (triesSoFar % 6 == 0 && (triesSoFar < 10 * TICKS_UNTIL_STUCK || triesSoFar % 600 == 0)) {
            target.raise(RubyErrors.unraised(contextFor(job), RubyErrors.COMPUTE_TIMEOUT, "ruby.timeout"));
        }
        RegexpMatch match = RegexpMatch.in(target);
        if (match != null) match.stop();
    }

    /** Stops {@code holder}, and fails {@code result}, unless the limit is closed within the job's timeout. */
    OffloadTimeout limitOffload(Job job, RubyThread holder, CompletableFuture<?> result) {
        Thread carrier = Thread.currentThread();
        OffloadTimeout limit =
                new OffloadTimeout(job, holder, result, clock + TICK.toNanos(), () -> offloadTimeouts.remove(carrier));
        offloadTimeouts.put(carrier, limit);
        return limit;
    }

    private void sampleLoops() {
        for (FiberPool pool : pools) {
            if (pool.scheduler().holdsLoop())
                slicer.sample(pool, pool.scheduler().computing(pool.pooledFibers()));
        }
    }

    private void tick() {
        try {
            long now = System.nanoTime();
            long elapsed = Math.min(now - lastTick, LONGEST_TICK.toNanos());
            lastTick = now;
            long time = clock + elapsed;
            clock = time;
            regexps.beginRound(time);
            slicer.keepOnly(pools);
            Map<Job, ComputeTime> seen = new HashMap<>();
            for (FiberPool pool : pools) {
                List<PooledFiber> computing = pool.scheduler().computing(pool.pooledFibers());
                slicer.paused(pool).forEach(fiber -> observe(fiber, 0, seen));
                computing.forEach(fiber -> observe(fiber, elapsed, seen));
                if (!pool.scheduler().holdsLoop()) slicer.sample(pool, computing);
                pool.retireIdle();
            }
            computeTimes = seen;
            timedOut.removeIf(TimedOutJob::isDoneAfterAnotherTry);
            offloadTimeouts.values().forEach(limit -> limit.enforce(time, regexps, log));
        } catch (RuntimeException e) {
            log.log("the Ruby watchdog failed a round: " + e);
        }
    }

    /** @param computed the nanoseconds that this sample counts for */
    private void observe(PooledFiber fiber, long computed, Map<Job, ComputeTime> seen) {
        Job job = fiber.job();
        if (job == null || job.hasTimedOut() || seen.containsKey(job)) return;
        RubyThread running = fiber.innermost();
        if (running != null) regexps.observe(job, running);
        ComputeTime time = computeTimes.get(job);
        if (time == null || time.turn != fiber.turns()) time = new ComputeTime(fiber.turns());
        else time.nanos += computed;
        seen.put(job, time);
        Duration length = Duration.ofNanos(time.nanos);
        if (length.compareTo(job.timeout()) >= 0) {
            String reason = "stopped after computing for " + job.timeoutText() + " s without a wait (ruby.timeout)";
            job.timeOut(Failure.server(503, "Service Unavailable", Backtraces.format(job.frames(), reason)));
            timedOut.add(new TimedOutJob(job, fiber));
        } else if (!time.reported && length.compareTo(WORTH_A_REPORT) >= 0) {
            time.reported = true;
            if (job.shouldBeQuick() && job.fibers().scheduler().holdsLoop()) {
                report(job, "has held its runtime for a second; H2O.offload runs slow work beside other requests");
            }
        }
    }

    private void report(Job job, String what) {
        log.log(Backtraces.format(job.frames(), job.describe() + " " + what));
    }

    private static ThreadContext contextFor(Job job) {
        return job.fibers().runtime().getCurrentContext();
    }

    /** One turn of a job, for as long as it has been seen computing. */
    private static final class ComputeTime {
        final int turn;
        long nanos;
        boolean reported;

        ComputeTime(int turn) {
            this.turn = turn;
        }
    }

    /** A job that has timed out, until it has finished. */
    private final class TimedOutJob {
        private final Job job;
        private final PooledFiber fiber;
        private int tries;

        TimedOutJob(Job job, PooledFiber fiber) {
            this.job = job;
            this.fiber = fiber;
        }

        boolean isDoneAfterAnotherTry() {
            RubyThread target = fiber.innermost();
            boolean done = target == null || !job.claimForInterrupt();
            if (job.fibers().scheduler().holdsLoop() && tries >= TICKS_UNTIL_STUCK) {
                boolean holding = !done && job.fibers().isComputing(fiber) && fiber.isRunnable();
                if (holding && !job.loop().isStuck())
                    report(job, "cannot be stopped; its event loop gets no new connections");
                job.loop().setStuck(holding);
            }
            if (done || target == null) return true;
            tryToStop(job, target, tries++);
            return false;
        }
    }
}
