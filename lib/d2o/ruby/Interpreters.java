package d2o.ruby;

import static java.util.Objects.requireNonNull;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.config.Scope;
import d2o.core.Closing;
import d2o.core.CoreSettings;
import d2o.core.Loop;
import d2o.core.Platform;
import d2o.core.Reporter;
import d2o.core.Service;
import d2o.core.Settings;
import d2o.ruby.fiber.Carriers;
import d2o.ruby.fiber.Fibers;
import d2o.ruby.fiber.Fibers.Concurrency;
import d2o.ruby.fiber.Offload;
import d2o.ruby.fiber.Watchdog;
import d2o.ruby.rack.Dialect;
import d2o.ruby.rack.RackBridge;
import d2o.ruby.redis.RedisLibrary;
import d2o.ruby.redis.RedisSockets;
import d2o.ruby.store.Store;
import d2o.ruby.store.StoreLibrary;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jruby.Ruby;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * The JRuby runtimes of one config: one for each event loop, as H2O has one interpreter for each thread, and one
 * that they share for {@code rack.app}. A config without Ruby never creates this, and so boots none.
 */
public final class Interpreters implements Service, Reporter {
    private final Settings global;
    private final Client client;
    private final RedisSockets redis;
    private final Store store;
    private final List<RubyHandler> handlers = new ArrayList<>();
    private final List<RackApp> apps = new ArrayList<>();
    private final List<Interpreter> booted = new CopyOnWriteArrayList<>();
    private @Nullable Watchdog watchdog;
    private @Nullable Offload offload;

    private Interpreters(Settings global, Client client, RedisSockets redis, Store store) {
        this.global = global;
        this.client = client;
        this.redis = redis;
        this.store = store;
    }

    public static Interpreters of(Scope scope) {
        // Asked for first, so that they start before a handler that uses them while it loads.
        Client client = Client.of(scope);
        RedisSockets redis = RedisSockets.of(scope);
        Store store = Store.of(scope);
        return scope.services()
                .shared(
                        Interpreters.class,
                        () -> new Interpreters(scope.global().settings(), client, redis, store));
    }

    RubyHandler add(RubyHandler handler) {
        handlers.add(handler);
        return handler;
    }

    RackApp add(RackApp app) {
        apps.add(app);
        return app;
    }

    @Override
    public void check() {
        Ruby runtime = Interpreter.newRuntime();
        try {
            handlers.forEach(handler -> handler.checkSyntax(runtime));
            apps.forEach(app -> app.checkSyntax(runtime));
        } finally {
            runtime.tearDown(false);
        }
    }

    @Override
    public void start(Platform platform) {
        if (!Carriers.areAvailable() && !handlers.isEmpty()) {
            platform.errorLog()
                    .log("Ruby runs beside the event loops, which is slower: start Java with " + Carriers.FLAG);
        }
        watchdog = new Watchdog(platform.errorLog());
        offload = new Offload("d2o-offload", global.get(RubyDirectives.OFFLOAD_THREADS));
        if (!handlers.isEmpty()) bootOnEveryLoop(platform);
        if (!apps.isEmpty()) {
            Interpreter shared = boot(Concurrency.PARALLEL, platform.loops().getFirst());
            apps.forEach(app -> app.load(shared));
        }
        booted.forEach(Interpreter::leaveThisThread);
    }

    private void bootOnEveryLoop(Platform platform) {
        handlers.forEach(handler -> handler.prepare(platform.loops().size()));
        // The first runtime alone: it warms the JVM for the others, and shows a broken handler only once.
        bootAndLoad(platform.loops().getFirst());
        try (ExecutorService booting =
                Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors())) {
            CompletableFuture.allOf(platform.loops().stream()
                            .skip(1)
                            .map(loop -> CompletableFuture.runAsync(() -> bootAndLoad(loop), booting))
                            .toArray(CompletableFuture<?>[]::new))
                    .join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    @Override
    public Table table() {
        return Fibers.SUSPENDED;
    }

    @Override
    public void report(Loop loop, Rows rows) {
        booted.forEach(interpreter -> interpreter.fibers().report(loop, rows));
    }

    @Override
    public boolean isBusy() {
        return booted.stream().anyMatch(interpreter -> interpreter.fibers().hasRequests());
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
            Closing.each(booted, Interpreter::close);
        } finally {
            // Whoever still holds the config must not hold its runtimes with it.
            booted.clear();
            handlers.forEach(handler -> handler.prepare(0));
            apps.forEach(RackApp::unload);
            if (watchdog != null) watchdog.close();
            if (offload != null) offload.close();
        }
    }

    /** Handlers load one after another, as a later one may use what an earlier one defines. */
    private void bootAndLoad(Loop loop) {
        Interpreter interpreter = boot(Concurrency.TAKING_TURNS, loop);
        handlers.forEach(handler -> handler.load(interpreter, loop));
    }

    /** A runtime on {@code home} with no handler in it. Call this after the start, and never on a loop. */
    public Fibers boot(Loop home) {
        return boot(Concurrency.TAKING_TURNS, home).fibers();
    }

    /** As {@link #boot(Loop)}, for a runtime that is somebody else's to tear down. The caller closes the result. */
    public Fibers adopt(Ruby runtime, Loop home) {
        Interpreter interpreter = equip(runtime, Concurrency.TAKING_TURNS, home);
        booted.remove(interpreter);
        return interpreter.fibers();
    }

    Interpreter boot(Concurrency concurrency, Loop home) {
        return equip(Interpreter.newRuntime(), concurrency, home);
    }

    private Interpreter equip(Ruby runtime, Concurrency concurrency, Loop home) {
        ThreadContext context = runtime.getCurrentContext();
        boolean takingTurns = concurrency == Concurrency.TAKING_TURNS;
        int limit = RubyDirectives.maxFibers(
                global, takingTurns ? home.platform().loops().size() : 1);
        Fibers fibers =
                new Fibers(runtime, concurrency, home, limit, requireNonNull(watchdog), requireNonNull(offload));
        Dialect dialect = takingTurns ? Dialect.H2O : Dialect.RACK;
        Interpreter interpreter =
                new Interpreter(runtime, fibers, new RackBridge(context, dialect, client, ClientOptions.from(global)));
        booted.add(interpreter);
        Crypt.define(context);
        Addresses.define(context, global.get(CoreSettings.TRUSTED_PROXIES));
        RedisLibrary.offer(runtime, redis);
        StoreLibrary.offer(runtime, store);
        runtime.getLoadService().require("d2o");
        if (takingTurns && !Carriers.areAvailable()) runtime.getLoadService().require("d2o/turns");
        return interpreter;
    }
}
