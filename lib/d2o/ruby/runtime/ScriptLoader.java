package d2o.ruby.runtime;

import d2o.config.ConfigError;
import d2o.core.Handler;
import d2o.core.settings.Setting;
import d2o.core.settings.Settings;
import d2o.http.Failure;
import d2o.ruby.esi.EsiMiddleware;
import d2o.ruby.fiber.Job;
import d2o.ruby.interop.Blocks;
import d2o.ruby.rack.RackBridge;
import d2o.ruby.rack.RackCall;
import d2o.ruby.rack.RackDialect;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.Block;
import org.jruby.runtime.Helpers;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** Evaluates a handler's source on a Fiber, where it may wait as it would in a request. */
final class ScriptLoader extends Job {
    /** A cold JVM on a busy machine is slow to load a large application. */
    static final Setting<Duration> TIMEOUT = Setting.withDefault(Duration.ofMinutes(2));

    /** @param handler serves as {@code app} does, and without Ruby if it can */
    record Loaded(RackCall.App app, Handler handler, AccessRuleCheck.Kind guardKind) {}

    private static final Duration POLL = Duration.ofMillis(50);

    private final RackBridge bridge;
    private final ScriptSource script;
    private final Duration handlerTimeout;
    private final Duration loadTimeout;
    private final CompletableFuture<Loaded> app = new CompletableFuture<>();

    ScriptLoader(Interpreter interpreter, ScriptSource script, Settings path) {
        // The watchdog's limit is for requests. It is set past ours, whose error shows the line.
        super(
                interpreter.fibers(),
                interpreter.fibers().home(),
                path.get(TIMEOUT).multipliedBy(2));
        this.bridge = interpreter.bridge();
        this.script = script;
        this.handlerTimeout = path.get(RubyDirectives.TIMEOUT);
        this.loadTimeout = path.get(TIMEOUT);
    }

    /**
     * Returns the app, or throws a {@link ConfigError} or a {@link CancellationException}. The script may then still be
     * running, until its runtime is closed. Never call this on a loop.
     */
    Loaded await(BooleanSupplier cancelled) {
        long began = System.nanoTime();
        Thread waiter = Thread.currentThread();
        app.whenComplete((_, _) -> LockSupport.unpark(waiter));
        loop().execute(() -> fibers().submit(this));
        while (!app.isDone()) {
            if (cancelled.getAsBoolean()) throw new CancellationException();
            if (System.nanoTime() - began >= loadTimeout.toNanos()) throw overdue();
            LockSupport.parkNanos(POLL.toNanos());
        }
        try {
            return app.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof ConfigError error ? error : e;
        }
    }

    private ConfigError overdue() {
        String seconds = BigDecimal.valueOf(loadTimeout.toMillis(), 3)
                .stripTrailingZeros()
                .toPlainString();
        List<String> frames = frames();
        boolean elsewhere = !frames.isEmpty() && !frames.getFirst().startsWith(script.file() + ":");
        return script.error(frames, "the handler is still loading after " + seconds + " s (ruby.load-timeout)")
                .withHint(elsewhere ? "it is at " + frames.getFirst() : "work that never ends belongs in a task");
    }

    @Override
    protected void run(ThreadContext context) {
        IRubyObject configuration = context.runtime.getClassFromPath("H2O::ConfigurationContext");
        boolean rackup = bridge.dialect() == RackDialect.RACK;
        script.useBundle(context, rackup);
        Block evaluation = Blocks.of(context, (inner, _) -> rackup ? script.rackUp(inner) : script.evaluate(inner));
        IRubyObject value = Helpers.invoke(context, configuration, "evaluate", evaluation);
        if (!value.respondsTo("call")) {
            String got = value.isNil() ? "nil" : "a " + value.getType().getName(context);
            app.completeExceptionally(script.error("app is not callable: "
                            + (rackup ? "run was given " : "the last value of the script is ") + got)
                    .withHint((rackup ? "give it" : "end it with") + " a lambda, or any object that has call(env)"));
            return;
        }
        if (!rackup) ScriptVisibility.openPrivateMethods(context);
        bridge.refreshEnv(context);
        RackCall.App loaded = new RackCall.App(fibers(), bridge, value, handlerTimeout);
        Handler esi = EsiMiddleware.asHandler(context, value);
        app.complete(new Loaded(loaded, esi == null ? loaded::serve : esi, AccessRuleCheck.Kind.of(context, value)));
    }

    @Override
    protected void raised(ThreadContext context, RaiseException exception) {
        app.completeExceptionally(script.error(context, exception));
    }

    @Override
    protected void fail(Failure failure) {
        app.completeExceptionally(script.error(failure.detail()));
    }

    @Override
    protected boolean shouldBeQuick() {
        return false;
    }

    @Override
    public Duration timeoutOfTasks() {
        return handlerTimeout;
    }

    @Override
    public String describe() {
        return "the loading of a handler";
    }
}
