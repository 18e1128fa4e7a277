package d2o.ruby.task;

import d2o.core.Exchange;
import d2o.http.Failure;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.HandlerQuota;
import d2o.ruby.fiber.Job;
import d2o.ruby.isolation.MatchState;
import d2o.ruby.isolation.Matches;
import java.time.Duration;
import org.jruby.RubyProc;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** The block of {@code task}: it may outlive its request, and its errors affect no response. */
final class Task extends Job {
    private static final Duration TIMEOUT_WITHOUT_PARENT = Duration.ofSeconds(10);

    final TaskActivity activity;

    private final RubyProc block;
    private final Job root;
    private final Matches matches;
    private final HandlerQuota quota;
    private final @Nullable Exchange exchange;

    Task(FiberPool fibers, @Nullable Job parent, RubyProc block, Matches matches) {
        super(
                fibers,
                parent == null ? fibers.home() : parent.loop(),
                parent == null ? TIMEOUT_WITHOUT_PARENT : parent.timeoutOfTasks());
        this.activity =
                new TaskActivity(TaskActivity.isForRequest(fibers.runtime().getCurrentContext()));
        this.block = block;
        this.root = parent == null ? this : parent.root();
        this.matches = matches;
        this.quota = parent == null ? super.quota() : parent.quota();
        this.exchange = parent == null ? null : parent.exchange();
        if (parent == null) return;
        sharePendingCallsOf(parent);
        setSpan(parent.span());
    }

    @Override
    protected void run(ThreadContext context) {
        MatchState.of(context).use(matches);
        block.call(context);
    }

    /** A task hears of it when it waits for a call that its request made. */
    @Override
    protected void raised(ThreadContext context, RaiseException exception) {
        if (!RubyErrors.isClientLeft(context, exception)) super.raised(context, exception);
    }

    @Override
    protected void fail(Failure failure) {
        if (!hasTimedOut() && !fibers().isClosed()) loop().platform().errorLog().log("in a task: " + failure.detail());
    }

    @Override
    public HandlerQuota quota() {
        return quota;
    }

    @Override
    public @Nullable Exchange exchange() {
        return exchange;
    }

    @Override
    public Job root() {
        return root;
    }

    @Override
    public String describe() {
        return "a task";
    }

    @Override
    public boolean isTask() {
        return true;
    }

    boolean isBusy() {
        return activity.isBusy(runningThread());
    }
}
