package d2o.ruby.runtime;

import d2o.cache.HttpCache;
import d2o.config.Scope;
import d2o.core.service.Services;
import d2o.http.Failure;
import d2o.loop.ErrorLog;
import d2o.loop.IoTransport;
import d2o.loop.Platform;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.FiberPool.Concurrency;
import d2o.ruby.fiber.Job;
import d2o.ruby.interop.Blocks;
import d2o.ruby.spec.LoadedConfig;
import d2o.ruby.spec.SpecConfig;
import d2o.ruby.spec.SpecRequest;
import d2o.ruby.timer.TimerLibrary;
import d2o.ruby.timer.Timers;
import d2o.store.Store;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jruby.api.Create;
import org.jruby.runtime.Block;
import org.jruby.runtime.Helpers;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** Runs minitest specs on a pooled Fiber of one event loop, as a handler would run. */
public final class SpecRunner extends Job {
    /** Generous, as it must also cover the loading of libraries in a cold JVM. */
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    private final List<String> paths;
    private final List<String> options;
    private final LoadedConfig.Dialect dialect;
    private final Runnable emptyStoreAndCache;
    private final CompletableFuture<Boolean> passed = new CompletableFuture<>();

    private SpecRunner(
            FiberPool fibers,
            List<String> paths,
            List<String> options,
            LoadedConfig.Dialect dialect,
            Runnable emptyStoreAndCache) {
        super(fibers, fibers.home(), TIMEOUT);
        this.paths = paths;
        this.options = options;
        this.dialect = dialect;
        this.emptyStoreAndCache = emptyStoreAndCache;
    }

    /**
     * Returns whether there were specs, and all of them passed.
     *
     * @param options minitest's own
     */
    public static boolean run(List<String> paths, List<String> options, LoadedConfig.Dialect dialect, ErrorLog log) {
        Scope defaults = new Scope(List.of());
        Interpreters interpreters = Interpreters.of(defaults);
        Store store = Store.of(defaults);
        HttpCache cache = HttpCache.of(defaults);
        Services services = defaults.services();
        try (Platform platform = new Platform(IoTransport.NIO, 1, log)) {
            try {
                services.start(platform);
                FiberPool fibers = interpreters
                        .boot(Concurrency.TAKING_TURNS, platform.loops().getFirst())
                        .fibers();
                SpecRunner specs = new SpecRunner(fibers, paths, options, dialect, () -> {
                    store.clear();
                    cache.clear();
                });
                fibers.home().execute(() -> fibers.submit(specs));
                return specs.passed.join();
            } finally {
                services.close();
            }
        }
    }

    @Override
    protected void run(ThreadContext context) {
        TimerLibrary.offer(context.runtime, new Timers(), false);
        SpecRequest.define(context, TIMEOUT);
        SpecConfig.define(context, dialect);
        context.runtime.getLoadService().require("d2o/spec");
        Block afterLoading = Blocks.of(context, (inner, _) -> {
            ScriptVisibility.openPrivateMethods(inner);
            return inner.nil;
        });
        // No Fiber may enter the cache.
        Block beforeEach = Blocks.of(
                context,
                (caller, _) -> fibers().offload().run(caller, "an empty cache", inner -> {
                    emptyStoreAndCache.run();
                    return inner.nil;
                }));
        IRubyObject runner = context.runtime.getClassFromPath("H2O::Spec");
        IRubyObject result = Helpers.invoke(
                context,
                runner,
                "run",
                strings(context, paths),
                strings(context, options),
                context.runtime.newProc(Block.Type.PROC, beforeEach),
                afterLoading);
        passed.complete(result.isTrue());
    }

    @Override
    protected void fail(Failure failure) {
        if (passed.isDone()) return;
        loop().platform().errorLog().log(failure.detail());
        passed.complete(false);
    }

    @Override
    protected boolean shouldBeQuick() {
        return false;
    }

    @Override
    public String describe() {
        return "the specs";
    }

    private static IRubyObject strings(ThreadContext context, List<String> texts) {
        return Create.newArray(
                context,
                texts.stream()
                        .<IRubyObject>map(text -> Create.newString(context, text))
                        .toList());
    }
}
