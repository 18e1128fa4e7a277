package d2o.ruby.trusterd;

import static java.util.Objects.requireNonNull;

import d2o.config.ConfigError;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.ruby.runtime.Interpreters;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jruby.RubyThread;
import org.jruby.exceptions.ThreadKill;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * A further worker. Trusterd forks at {@code run}, which a JVM cannot, so the program runs once more in a runtime of
 * its own. There {@code run} hands over its callbacks and never returns, as in a forked child.
 */
final class WorkerReplica {
    private static final Duration STOP_TIMEOUT = Duration.ofSeconds(5);

    private final Loop loop;
    private final int runKey;
    private final @Nullable WorkerReplica previous;
    private final CompletableFuture<WorkerContext> workerContext = new CompletableFuture<>();
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();
    private int runsToSkip;
    private @Nullable Thread thread;

    /** @param runsToSkip calls of {@code run} with this key that are over in the program itself */
    WorkerReplica(Loop loop, int runKey, int runsToSkip, @Nullable WorkerReplica previous) {
        this.loop = loop;
        this.runKey = runKey;
        this.runsToSkip = runsToSkip;
        this.previous = previous;
    }

    int index() {
        return loop.index();
    }

    void start(Interpreters interpreters, Http2Module extension) {
        thread = Thread.ofPlatform()
                .name("d2o-worker-" + index())
                .stackSize(Platform.STACK_BYTES)
                .daemon()
                .start(() -> runProgram(interpreters, extension));
    }

    /** Throws a {@link ConfigError} if the program does not get as far as {@code run}. */
    WorkerContext awaitWorkerContext() {
        try {
            return workerContext.join();
        } catch (CompletionException e) {
            String reason = String.valueOf(e.getCause() instanceof ConfigError error ? error.report() : e.getCause());
            throw new ConfigError(
                    null,
                    "worker " + index() + " runs the program again, and failed: "
                            + reason.lines().findFirst().orElse(""));
        }
    }

    /** What {@code run} does here. The program's stack stays as it is, with whatever its blocks hold open. */
    void onRun(ThreadContext context, int key, WorkerContext registered) {
        if (key != runKey || runsToSkip-- > 0) return;
        workerContext.complete(registered);
        released.join();
        // The main thread may be joining this one, and must not go on to the code after that.
        RubyThread main = context.runtime.getThreadService().getMainThread();
        if (!main.equals(context.getFiberCurrentThread())) main.kill();
        throw new ThreadKill();
    }

    void close() {
        released.complete(true);
        try {
            if (thread != null) thread.join(STOP_TIMEOUT);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    /** Runtimes boot side by side, but their programs run one after another, as those may write the same files. */
    private void runProgram(Interpreters interpreters, Http2Module extension) {
        try {
            ThreadContext context = extension.defineIn(interpreters.boot(loop).runtime());
            if (previous != null) previous.workerContext.join();
            requireNonNull(extension.session().program).run(context);
            workerContext.completeExceptionally(new ConfigError(null, "it ended without calling run"));
        } catch (RuntimeException | Error e) {
            workerContext.completeExceptionally(e);
        }
    }
}
