package d2o.ruby.fiber;

import static java.util.Objects.requireNonNull;

import d2o.core.Exchange;
import d2o.core.settings.Setting;
import d2o.core.trace.CurrentSpan;
import d2o.core.trace.Span;
import d2o.http.Failure;
import d2o.loop.Loop;
import d2o.ruby.errors.Backtraces;
import d2o.ruby.errors.RubyErrors;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.function.Supplier;
import org.jruby.RubyThread;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Ruby to run on a pooled Fiber: a request, a task, or the loading of a handler. */
public abstract class Job {
    private enum State {
        RUNNING,
        /** Another thread may raise in its Fiber at any time, so the Fiber must serve no one else. */
        INTERRUPTIBLE,
        FINISHED
    }

    private static final AtomicReferenceFieldUpdater<Job, State> STATE =
            AtomicReferenceFieldUpdater.newUpdater(Job.class, State.class, "state");

    /** How long a job goes on after its client has left. */
    public static final Setting<Duration> CLIENT_LEFT_TIMEOUT = Setting.withDefault(Duration.ofSeconds(60));

    private final FiberPool fibers;
    private final Loop loop;
    private final Duration timeout;
    private volatile State state = State.RUNNING;
    private volatile boolean clientLeft;
    private volatile boolean timedOut;
    private volatile boolean cancelled;
    private volatile boolean wantsCancelling;
    private boolean toldOfClient;

    /** Confined to the loop. */
    private @Nullable AbandonedRequest abandoned;

    private @Nullable PendingCalls pendingCalls;
    private @Nullable HandlerQuota quota;
    private @Nullable Supplier<@Nullable Span> span;

    volatile @Nullable PooledFiber fiber;

    /** @param timeout how long it may compute without waiting */
    protected Job(FiberPool fibers, Loop loop, Duration timeout) {
        this.fibers = fibers;
        this.loop = loop;
        this.timeout = timeout;
    }

    /** The job that the caller runs in; null on an ordinary thread. */
    public static @Nullable Job current(ThreadContext context) {
        PooledFiber fiber = PooledFiber.current(context);
        return fiber == null ? null : fiber.job();
    }

    /** Runs on the Fiber. */
    protected abstract void run(ThreadContext context);

    /** The job could not start, or was cut short. Called from any thread, perhaps more than once. */
    protected abstract void fail(Failure failure);

    /** What it is, for the log and the status page. */
    public abstract String describe();

    /** An exception escaped from {@link #run}. */
    protected void raised(ThreadContext context, RaiseException exception) {
        fail(RubyErrors.failureOf(context, exception));
    }

    /** Whether holding the loop for long is worth a line in the log. */
    protected boolean shouldBeQuick() {
        return true;
    }

    /** The handler that its Fiber counts towards. */
    public HandlerQuota quota() {
        return quota == null ? fibers.admission().commonQuota() : quota;
    }

    /**
     * For a job that picks its handler in Ruby. From now on, its Fiber and its tasks count towards the handler that
     * {@code key} stands for. Raises {@code H2O::Overloaded} if that one may have no more.
     */
    protected final void countTowards(ThreadContext context, Object key) {
        JobAdmission admission = fibers.admission();
        HandlerQuota next = admission.quotaFor(key);
        if (!admission.tryMove(quota(), next)) throw RubyErrors.overloaded(context, admission.describeShortage(next));
        quota = next;
        requireNonNull(fiber).quota = next;
    }

    /** How long what it starts may compute without waiting. */
    public Duration timeoutOfTasks() {
        return timeout;
    }

    /** The request on whose behalf it runs. Touch it only in {@link #post}. */
    public @Nullable Exchange exchange() {
        return null;
    }

    /** The job that started it, through any tasks between; or else itself. */
    public Job root() {
        return this;
    }

    /** The parent of any span that starts now: an {@code H2O.trace} block's, or else the request's. Read it on the loop. */
    public final Supplier<@Nullable Span> span() {
        if (span != null) return span;
        Exchange exchange = exchange();
        return () -> exchange == null ? null : CurrentSpan.of(exchange);
    }

    public final void setSpan(Supplier<@Nullable Span> span) {
        this.span = span;
    }

    public final FiberPool fibers() {
        return fibers;
    }

    public final Loop loop() {
        return loop;
    }

    public final Duration timeout() {
        return timeout;
    }

    /** In seconds, as the config has it. */
    final String timeoutText() {
        return Watchdog.inSeconds(timeout);
    }

    /** Runs {@code action} on the job's loop: at the latest when this Fiber next waits. */
    public final void post(Runnable action) {
        fibers.scheduler().post(loop, action);
    }

    /** What this job, and the tasks that it started, have open. Call it on the job's Fiber. */
    public final PendingCalls pendingCalls() {
        if (pendingCalls == null) pendingCalls = new PendingCalls(this);
        return pendingCalls;
    }

    /** Where its Ruby is now; nothing if it has not started. Safe from any thread. */
    public final List<String> frames() {
        PooledFiber running = fiber;
        return running == null ? List.of() : Backtraces.frames(running.threads());
    }

    /** The thread of its Fiber, or of one that it has resumed; null if it has not started. */
    protected final @Nullable RubyThread runningThread() {
        PooledFiber running = fiber;
        return running == null ? null : running.innermost();
    }

    public boolean isTask() {
        return false;
    }

    public final boolean isFinished() {
        return state == State.FINISHED;
    }

    public final boolean hasClientLeft() {
        return clientLeft;
    }

    public final boolean isCancelled() {
        return cancelled;
    }

    /** Whether it was stopped for computing too long, so that whatever it still returns is void. */
    protected final boolean hasTimedOut() {
        return timedOut;
    }

    /** Called on the loop when the exchange ends unanswered. Work that was accepted goes on, within a limit. */
    protected final void clientLeft() {
        Exchange exchange = requireNonNull(exchange());
        Duration limit = exchange.route().settings().get(CLIENT_LEFT_TIMEOUT);
        clientLeft = true;
        if (state == State.FINISHED) return;
        if (limit.isZero() || wantsCancelling) {
            cancel(false);
            return;
        }
        abandoned = AbandonedRequest.keep(this, exchange, limit);
    }

    /** Has it cancelled as soon as its client has left, which may be now. */
    final void cancelIfClientLeaves() {
        wantsCancelling = true;
        if (clientLeft) post(() -> cancel(false));
    }

    /** Called on the loop once the job has no more use for a request whose client has left. */
    protected final void releaseExchange() {
        AbandonedRequest kept = abandoned;
        abandoned = null;
        if (kept != null) kept.release();
    }

    /**
     * Called on the loop. Cancels the job's pending calls and makes its current or next cancellable wait raise.
     *
     * @param anyWait whether to raise in the waits of stock Ruby too
     */
    protected final void cancel(boolean anyWait) {
        if (state == State.FINISHED) return;
        PooledFiber running = fiber;
        boolean inStockWait = running != null && (!running.isInWait() || running.waitsAsStock);
        clientLeft = true;
        cancelled = true;
        if (pendingCalls != null) pendingCalls.cancelThoseOf(this);
        releaseExchange();
        if (running == null) return;
        running.wakeUp();
        if (anyWait && inStockWait) fibers.watchdog().tellThatClientLeft(this);
    }

    /** True once after it was cancelled: a script is told only once, so that its {@code ensure} can still wait. */
    final boolean takeClientLeft() {
        if (!cancelled || toldOfClient) return false;
        toldOfClient = true;
        return true;
    }

    final void timeOut(Failure failure) {
        fail(failure);
        timedOut = true;
    }

    /** Asks for the right to raise in this job's Fiber from outside. False if the job is over. */
    final boolean claimForInterrupt() {
        return STATE.compareAndSet(this, State.RUNNING, State.INTERRUPTIBLE) || state == State.INTERRUPTIBLE;
    }

    protected final void sharePendingCallsOf(Job parent) {
        pendingCalls = parent.pendingCalls().shareWith(this);
    }

    /** Returns whether the Fiber is fit for another job. */
    final boolean finish() {
        PendingCalls open = pendingCalls;
        if (open != null) post(() -> open.release(this));
        boolean uninterrupted = STATE.getAndSet(this, State.FINISHED) == State.RUNNING;
        if (clientLeft) post(this::releaseExchange);
        return uninterrupted;
    }
}
