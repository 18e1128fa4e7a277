package d2o.ruby.timer;

import d2o.http.Failure;
import d2o.metrics.Family;
import d2o.metrics.Metric;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.Job;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import org.jruby.RubyProc;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** One {@code H2O.every}. A run that falls due while the last is still going is left out. */
final class Timer {
    private static final Metric RUNS = Metric.counter("d2o_timer_runs_total", "Runs of H2O.every blocks.", "result");

    /** What outlives a reload, so that frequent ones neither starve a slow timer nor let it overlap itself. */
    static final class Schedule {
        private final AtomicBoolean running = new AtomicBoolean();
        private volatile long due;
    }

    /** @param timeout how long a run may compute without waiting */
    record Options(Duration interval, boolean immediately, Duration timeout) {}

    private final FiberPool fibers;
    private final RubyProc block;
    private final Options options;
    private final long interval;
    private final LongAdder successes;
    private final LongAdder failures;
    private volatile boolean stopped;
    private volatile @Nullable Future<?> next;

    Timer(FiberPool fibers, RubyProc block, Options options) {
        this.fibers = fibers;
        this.block = block;
        this.options = options;
        this.interval = options.interval().toNanos();
        Family<LongAdder> runs = fibers.home().platform().metrics().counts(RUNS);
        this.successes = runs.labels("success");
        this.failures = runs.labels("failure");
    }

    /** What it is known by after a reload. An edit moves lines, so the line is no part of it. */
    String key() {
        return block.getBlock().getBody().getFile() + " " + options.interval();
    }

    Schedule newSchedule() {
        Schedule schedule = new Schedule();
        schedule.due = System.nanoTime() + interval;
        return schedule;
    }

    void start(Schedule schedule) {
        if (options.immediately()) schedule.due = System.nanoTime();
        awaitNext(schedule);
    }

    void stop() {
        stopped = true;
        Future<?> waiting = next;
        if (waiting != null) waiting.cancel(false);
    }

    private void awaitNext(Schedule schedule) {
        next = fibers.home().schedule(Duration.ofNanos(schedule.due - System.nanoTime()), () -> fire(schedule));
        if (stopped) stop();
    }

    private void fire(Schedule schedule) {
        if (stopped) return;
        long due = schedule.due;
        schedule.due = due + interval * (Math.max(0, System.nanoTime() - due) / interval + 1);
        awaitNext(schedule);
        if (schedule.running.compareAndSet(false, true)) fibers.submit(new Run(schedule));
    }

    private final class Run extends Job {
        private final Schedule schedule;
        private volatile boolean started;

        Run(Schedule schedule) {
            super(fibers, fibers.home(), options.timeout());
            this.schedule = schedule;
        }

        @Override
        protected void run(ThreadContext context) {
            started = true;
            try {
                if (stopped) return;
                block.call(context);
                if (!hasTimedOut()) successes.increment();
            } finally {
                schedule.running.set(false);
            }
        }

        @Override
        protected void fail(Failure failure) {
            if (!started) schedule.running.set(false);
            if (hasTimedOut()) return; // The watchdog has said why already.
            failures.increment();
            loop().platform().errorLog().log("in " + describe() + ": " + failure.detail());
        }

        @Override
        public String describe() {
            return "H2O.every";
        }
    }
}
