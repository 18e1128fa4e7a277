package d2o.ruby.runtime;

import static java.util.Objects.requireNonNull;

import d2o.cache.HttpCache;
import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.service.Service;
import d2o.core.service.Services;
import d2o.core.service.StatusReporter;
import d2o.core.settings.Settings;
import d2o.core.trace.Tracer;
import d2o.loop.Carriers;
import d2o.loop.ErrorLog;
import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.metrics.Collector;
import d2o.metrics.Samples;
import d2o.redis.RedisSockets;
import d2o.ruby.cache.CacheLibrary;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.FiberPool.Concurrency;
import d2o.ruby.fiber.OffloadPool;
import d2o.ruby.fiber.Watchdog;
import d2o.ruby.rack.RackBridge;
import d2o.ruby.rack.RackDialect;
import d2o.ruby.redis.RedisLibrary;
import d2o.ruby.spec.LoadedConfig;
import d2o.ruby.store.StoreLibrary;
import d2o.ruby.strings.MixedEncodings;
import d2o.ruby.task.AcceptedWork;
import d2o.ruby.task.TaskMethods;
import d2o.ruby.telemetry.MetricsLibrary;
import d2o.ruby.telemetry.ScriptMetrics;
import d2o.ruby.telemetry.ScriptSpan;
import d2o.ruby.timer.TimerLibrary;
import d2o.ruby.timer.Timers;
import d2o.ruby.upstream.UpstreamLibrary;
import d2o.store.Store;
import d2o.upstream.Upstreams;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import org.jruby.Ruby;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * The JRuby runtimes of one config: one for each event loop, as H2O has one interpreter for each thread, and one
 * that they share for {@code rack.app}. A config without Ruby never creates this, and so boots none.
 */
public final class Interpreters implements Service, StatusReporter, Collector {
    private static final Duration TEARDOWN_TIMEOUT = Duration.ofSeconds(10);

    private final Settings global;
    private final Client client;
    private final RedisSockets redis;
    private final Store store;
    private final HttpCache cache;
    private final Upstreams upstreams;
    private final List<RubyHandler> handlers = new ArrayList<>();
    private final List<RackApp> apps = new ArrayList<>();
    private final List<Interpreter> booted = new CopyOnWriteArrayList<>();
    private final Timers timers = new Timers();
    private final ScriptMetrics metrics = new ScriptMetrics();
    private ErrorLog log = _ -> {};
    private @Nullable Watchdog watchdog;
    private @Nullable OffloadPool offload;

    private Interpreters(
            Settings global, Client client, RedisSockets redis, Store store, HttpCache cache, Upstreams upstreams) {
        this.global = global;
        this.client = client;
        this.redis = redis;
        this.store = store;
        this.cache = cache;
        this.upstreams = upstreams;
    }

    public static Interpreters of(Scope scope) {
        // Asked for first, so that they start before a handler that uses them while it loads.
        Client client = Client.of(scope);
        RedisSockets redis = RedisSockets.of(scope);
        Store store = Store.of(scope);
        HttpCache cache = HttpCache.of(scope);
        Upstreams upstreams = Upstreams.of(scope);
        return scope.services()
                .shared(
                        Interpreters.class,
                        () -> new Interpreters(scope.global().settings(), client, redis, store, cache, upstreams));
    }

    RubyHandler add(RubyHandler handler) {
        handlers.add(handler);
        return handler;
    }

    RackApp add(RackApp app) {
        apps.add(app);
        return app;
    }

    /** One loop is enough, as all run the same scripts. */
    @Override
    public void checkLoad(ErrorLog log) {
        Services used = new Services();
        List.of(client, redis, store, cache, this).forEach(used::add);
        try (Platform platform = new Platform(IoTransport.NIO, 1, log)) {
            try {
                used.start(platform);
                used.load(platform, () -> false);
            } finally {
                used.close();
            }
        }
    }

    @Override
    public void start(Platform platform) {
        if (!Carriers.areAvailable() && !handlers.isEmpty()) {
            platform.errorLog()
                    .log("Ruby runs beside the event loops, which is slower: start Java with " + Carriers.FLAG);
        }
        watchdog = new Watchdog(platform.errorLog());
        offload = new OffloadPool("d2o-offload", global.get(RubyDirectives.OFFLOAD_THREADS));
        log = platform.errorLog();
    }

    @Override
    public void load(Platform platform, BooleanSupplier cancelled) {
        try {
            if (!handlers.isEmpty()) bootOnEveryLoop(platform, cancelled);
            if (!apps.isEmpty()) {
                Interpreter shared = boot(Concurrency.PARALLEL, platform.loops().getFirst());
                TimerLibrary.offer(shared.runtime(), timers, true);
                apps.forEach(app -> app.load(shared, cancelled));
            }
        } finally {
            booted.forEach(Interpreter::leaveThisThread);
        }
    }

    private void bootOnEveryLoop(Platform platform, BooleanSupplier cancelled) {
        handlers.forEach(handler -> handler.prepare(platform.loops().size()));
        // The first runtime alone: it warms the JVM for the others, and shows a broken handler only once.
        bootAndLoad(platform.loops().getFirst(), cancelled);
        try (ExecutorService booting =
                Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors())) {
            CompletableFuture.allOf(platform.loops().stream()
                            .skip(1)
                            .map(loop -> CompletableFuture.runAsync(() -> bootAndLoad(loop, cancelled), booting))
                            .toArray(CompletableFuture<?>[]::new))
                    .join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    @Override
    public void activate(Platform platform) {
        metrics.activate(platform);
        timers.activate(platform);
    }

    @Override
    public void deactivate() {
        timers.deactivate();
        metrics.deactivate();
    }

    @Override
    public void collect(Samples samples) {
        for (Interpreter interpreter : booted) {
            FiberPool fibers = interpreter.fibers();
            boolean shared = interpreter.bridge().dialect() == RackDialect.RACK;
            fibers.collect(
                    samples, shared ? "rack" : Integer.toString(fibers.home().index()));
        }
    }

    @Override
    public Table table() {
        return FiberPool.SUSPENDED;
    }

    @Override
    public void report(Loop loop, Rows rows) {
        booted.forEach(interpreter -> interpreter.fibers().report(loop, rows));
    }

    @Override
    public boolean isBusy() {
        return booted.stream().anyMatch(interpreter -> AcceptedWork.remainsIn(interpreter.fibers()));
    }

    @Override
    public List<String> unfinishedWork() {
        return booted.stream()
                .flatMap(interpreter -> AcceptedWork.describe(interpreter.fibers()).stream())
                .toList();
    }

    @Override
    public List<Path> sources() {
        List<Path> files = new ArrayList<>();
        handlers.forEach(handler -> files.add(handler.script().file()));
        apps.forEach(app -> files.add(app.script().file()));
        booted.forEach(interpreter -> files.addAll(interpreter.requiredFiles()));
        return files;
    }

    @Override
    public void close() {
        try {
            deactivate();
            closeRuntimes();
        } finally {
            // Whoever still holds the config must not hold its runtimes with it.
            booted.clear();
            handlers.forEach(handler -> handler.prepare(0));
            apps.forEach(RackApp::unload);
            if (watchdog != null) watchdog.close();
            if (offload != null) offload.close();
        }
    }

    /** A script's {@code at_exit} or {@code ensure} may never return, which must not hold up a stop or a reload. */
    private void closeRuntimes() {
        booted.forEach(Interpreter::leaveThisThread);
        List<Thread> closing = booted.stream()
                .map(interpreter -> Thread.ofPlatform()
                        .name("d2o-teardown")
                        .stackSize(Platform.STACK_BYTES)
                        .daemon()
                        .uncaughtExceptionHandler((_, e) -> log.log("while closing a Ruby runtime: " + e))
                        .start(interpreter::close))
                .toList();
        long deadline = System.nanoTime() + TEARDOWN_TIMEOUT.toNanos();
        try {
            for (Thread thread : closing) {
                if (thread.join(Duration.ofNanos(deadline - System.nanoTime()))) continue;
                log.log("a Ruby runtime has not ended after %d s, and is left behind: check at_exit and ensure blocks"
                        .formatted(TEARDOWN_TIMEOUT.toSeconds()));
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    /** Handlers load one after another, as a later one may use what an earlier one defines. */
    private void bootAndLoad(Loop loop, BooleanSupplier cancelled) {
        if (cancelled.getAsBoolean()) throw new CancellationException();
        Interpreter interpreter = boot(Concurrency.TAKING_TURNS, loop);
        TimerLibrary.offer(interpreter.runtime(), timers, loop.index() == 0);
        handlers.forEach(handler -> handler.load(interpreter, loop, cancelled));
    }

    /** A runtime on {@code home} with no handler in it. Call this after the start, and never on a loop. */
    public FiberPool boot(Loop home) {
        return boot(Concurrency.TAKING_TURNS, home).fibers();
    }

    /** As {@link #boot(Loop)}, for a runtime that is somebody else's to tear down. The caller closes the result. */
    public FiberPool adopt(Ruby runtime, Loop home) {
        Interpreter interpreter = defineApi(runtime, Concurrency.TAKING_TURNS, home);
        booted.remove(interpreter);
        return interpreter.fibers();
    }

    Interpreter boot(Concurrency concurrency, Loop home) {
        Ruby runtime = Interpreter.newRuntime();
        // Not through ENV's own methods, which would change the process too.
        global.get(LoadedConfig.ENVIRONMENT)
                .forEach((name, value) -> runtime.getENV().fastASet(runtime.newString(name), runtime.newString(value)));
        if (concurrency == Concurrency.TAKING_TURNS) MixedEncodings.allowIn(runtime);
        return defineApi(runtime, concurrency, home);
    }

    private Interpreter defineApi(Ruby runtime, Concurrency concurrency, Loop home) {
        ThreadContext context = runtime.getCurrentContext();
        boolean takingTurns = concurrency == Concurrency.TAKING_TURNS;
        int limit = RubyDirectives.maxFibers(
                global, takingTurns ? home.platform().loops().size() : 1);
        FiberPool fibers =
                new FiberPool(runtime, concurrency, home, limit, requireNonNull(watchdog), requireNonNull(offload));
        TaskMethods.define(context);
        RackDialect dialect = takingTurns ? RackDialect.H2O : RackDialect.RACK;
        Interpreter interpreter =
                new Interpreter(runtime, fibers, new RackBridge(context, dialect, ClientOptions.from(global), limit));
        booted.add(interpreter);
        CryptMethods.define(context);
        AddressMethods.define(context, global.get(CoreSettings.TRUSTED_PROXIES));
        RedisLibrary.offer(runtime, redis);
        StoreLibrary.offer(runtime, store);
        CacheLibrary.offer(runtime, cache);
        UpstreamLibrary.offer(runtime, upstreams);
        MetricsLibrary.offer(runtime, metrics);
        global.get(Tracer.SETTING).ifPresent(tracer -> ScriptSpan.offer(runtime, tracer));
        AcceptedWork.define(context);
        runtime.getLoadService().require("d2o");
        if (takingTurns && !Carriers.areAvailable()) runtime.getLoadService().require("d2o/turns");
        return interpreter;
    }
}
