package d2o.ruby.fiber;

import static java.util.Objects.requireNonNullElseGet;

import d2o.core.service.StatusReporter;
import d2o.http.Failure;
import d2o.loop.Carriers;
import d2o.loop.Loop;
import d2o.metrics.Samples;
import d2o.ruby.errors.Backtraces;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.interop.BuiltInMethods;
import d2o.ruby.interop.PerRuntime;
import java.time.Duration;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.jruby.Ruby;
import org.jruby.RubyThread;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** The bounded pool of one runtime's Fibers. It takes no lock, as a loop must share none with its Fibers. */
public final class FiberPool {
    public enum Concurrency {
        /** One Fiber runs at a time, until it waits: on the loop itself, if the JVM allows. */
        TAKING_TURNS,
        /** Fibers run side by side, off the loops. */
        PARALLEL
    }

    public static final StatusReporter.Table SUSPENDED =
            new StatusReporter.Table("fibers", "Suspended Fibers", List.of("Request", "Waits on", "Ruby line"));

    private static final PerRuntime<FiberPool> POOL = new PerRuntime<>(FiberPool.class);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);
    private static final int ALWAYS_KEPT = 8;
    private static final long IDLE_SECONDS = 5;

    private final Ruby runtime;
    private final Scheduler scheduler;
    private final @Nullable JobBatcher batcher;
    private final Loop home;
    private final int limit;
    private final JobAdmission admission;
    private final Watchdog watchdog;
    private final OffloadPool offload;
    private final Set<PooledFiber> pooledFibers = ConcurrentHashMap.newKeySet();

    /** Last in, first out: the busy few stay warm, and the rest age out at the far end. */
    private final Deque<PooledFiber> idle = new ConcurrentLinkedDeque<>();

    private volatile boolean closed;

    /** @param home the loop for work that belongs to no request */
    public FiberPool(
            Ruby runtime, Concurrency concurrency, Loop home, int limit, Watchdog watchdog, OffloadPool offload) {
        this.runtime = runtime;
        boolean turns = concurrency == Concurrency.TAKING_TURNS;
        this.scheduler =
                turns && Carriers.areAvailable() ? new LoopScheduler(home, this::startQueued) : new JdkScheduler(turns);
        this.admission = new JobAdmission(limit, scheduler, this::startQueued);
        this.batcher = scheduler.holdsLoop() ? new JobBatcher(home, admission, this::start) : null;
        this.home = home;
        this.limit = limit;
        this.watchdog = watchdog;
        this.offload = offload;
        POOL.set(runtime, this);
        Checkpoints.install(runtime);
        FiberMethods.define(runtime.getCurrentContext());
        if (scheduler instanceof JdkScheduler) {
            BuiltInMethods.redefine(runtime.getCurrentContext(), runtime.getFiber(), FiberCreation.class);
        }
        watchdog.watch(this);
    }

    public static FiberPool of(ThreadContext context) {
        return POOL.get(context);
    }

    /** Called on the job's loop. If its handler can have no Fiber, the job waits briefly and then fails with a 503. */
    public void submit(Job job) {
        if (batcher != null) batcher.add(job);
        else if (admission.enterOrQueue(job)) start(job);
    }

    /** Runs the job up to its first wait before this returns. Raises {@code H2O::Overloaded} if it can have no Fiber. */
    public void startNow(ThreadContext context, Job job) {
        Waits.handOver(context, () -> {
            if (closed || !admission.tryEnter(job.quota())) {
                job.finish();
                throw RubyErrors.overloaded(context, admission.describeShortage(job.quota()));
            }
            start(job);
        });
    }

    /** For a handler, whose jobs then cannot take the Fibers that other handlers need. */
    public HandlerQuota newQuota() {
        return admission.newQuota();
    }

    public Ruby runtime() {
        return runtime;
    }

    public Loop home() {
        return home;
    }

    public OffloadPool offload() {
        return offload;
    }

    /** How many Fibers may have a job. */
    public int limit() {
        return limit;
    }

    /** The jobs that have a Fiber. */
    public List<Job> jobs() {
        return pooledFibers.stream()
                .map(PooledFiber::job)
                .filter(Objects::nonNull)
                .toList();
    }

    /** How many Fibers have a job. */
    public long busy() {
        return jobs().size();
    }

    /** @param runtime what its metrics are labelled with */
    public void collect(Samples samples, String runtime) {
        admission.collect(samples, runtime);
    }

    /** Adds a row of {@link #SUSPENDED} for each Fiber that waits on behalf of this loop. */
    public void report(Loop loop, StatusReporter.Rows rows) {
        for (PooledFiber fiber : pooledFibers) {
            Job job = fiber.job();
            if (job == null || !job.loop().equals(loop) || fiber.isRunnable()) continue;
            rows.add(() -> List.of(
                    job.describe(),
                    requireNonNullElseGet(fiber.waitingFor(), () -> Backtraces.innermostCall(fiber.threads())),
                    job.frames().stream().findFirst().orElse("")));
        }
    }

    /** Ends every Fiber, without which the runtime would never be collected. Never call this on a loop. */
    public void close() {
        closed = true;
        watchdog.unwatch(this);
        pooledFibers.forEach(PooledFiber::retire);
        repeatUntil(pooledFibers::isEmpty, () -> {
            for (PooledFiber fiber : pooledFibers) {
                RubyThread thread = fiber.innermost();
                if (fiber.job() != null && thread != null) thread.kill();
            }
        });
        // What is left are scripts' own Fibers, such as half-read Enumerators.
        otherVirtualThreads().forEach(RubyThread::dieFromFinalizer);
        // JRuby's tearDown walks its threads without a lock, and fails if one ends meanwhile.
        repeatUntil(() -> otherVirtualThreads().isEmpty(), () -> {});
    }

    public boolean isClosed() {
        return closed;
    }

    Scheduler scheduler() {
        return scheduler;
    }

    Watchdog watchdog() {
        return watchdog;
    }

    Collection<PooledFiber> pooledFibers() {
        return pooledFibers;
    }

    JobAdmission admission() {
        return admission;
    }

    boolean isComputing(PooledFiber fiber) {
        return !scheduler.computing(List.of(fiber)).isEmpty();
    }

    /** Called on a Fiber that has computed for long. */
    void pause(PooledFiber fiber) {
        HandlerQuota quota = fiber.quota;
        if (quota != null) admission.noteLongTurn(quota);
        scheduler.pause();
    }

    void resubmit(Job job) {
        job.loop().execute(() -> submit(job));
    }

    /** Called on a Fiber that has finished a job. */
    void release(PooledFiber fiber) {
        leave(fiber);
        Job next = batcher == null ? admission.poll() : batcher.nextInBatch();
        if (next != null) {
            fiber.quota = next.quota();
            fiber.goOnWith(next);
            return;
        }
        fiber.idleSince = watchdog.seconds();
        idle.addFirst(fiber);
        offerFreeFiber();
    }

    void remove(PooledFiber fiber) {
        pooledFibers.remove(fiber);
        leave(fiber);
        offerFreeFiber();
    }

    void retireIdle() {
        for (int spare = pooledFibers.size() - ALWAYS_KEPT; spare > 0; spare--) {
            PooledFiber oldest = idle.pollLast();
            if (oldest == null) return;
            if (watchdog.seconds() - oldest.idleSince < IDLE_SECONDS) {
                idle.addLast(oldest);
                return;
            }
            oldest.retire();
        }
    }

    /** Gives up on Fibers that take too long, or whose loop cannot run them. */
    private void repeatUntil(BooleanSupplier done, Runnable attempt) {
        long deadline = System.nanoTime() + CLOSE_TIMEOUT.toNanos();
        while (!done.getAsBoolean() && !home.isStuck() && System.nanoTime() < deadline) {
            attempt.run();
            LockSupport.parkNanos(Duration.ofMillis(5).toNanos());
        }
    }

    private List<RubyThread> otherVirtualThreads() {
        return Stream.of(runtime.getThreadService().getActiveRubyThreads())
                .filter(thread -> {
                    Thread carried = thread.getNativeThread();
                    return carried != null && carried.isVirtual() && !carried.equals(Thread.currentThread());
                })
                .toList();
    }

    /** Gives a Fiber to a job that has been admitted. */
    private void start(Job job) {
        if (closed) {
            admission.leave(job.quota());
            job.fail(Failure.server(503, "Service Unavailable", "its runtime has been closed"));
            return;
        }
        PooledFiber reused = idle.pollFirst();
        PooledFiber fiber = reused == null ? new PooledFiber(this) : reused;
        fiber.quota = job.quota();
        if (reused != null) {
            fiber.assign(job);
            return;
        }
        pooledFibers.add(fiber);
        fiber.start(job);
    }

    private void leave(PooledFiber fiber) {
        if (fiber.quota != null) admission.leave(fiber.quota);
        fiber.quota = null;
    }

    private void offerFreeFiber() {
        if (!closed && admission.hasJobToStart()) scheduler.post(home, this::startQueued);
    }

    /** Called on a loop. */
    private void startQueued() {
        if (batcher != null) batcher.scheduleBatch();
        else for (Job job; (job = admission.poll()) != null; ) start(job);
    }
}
