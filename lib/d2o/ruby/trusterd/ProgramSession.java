package d2o.ruby.trusterd;

import d2o.client.Client;
import d2o.client.ClientDirectives;
import d2o.client.ClientOptions;
import d2o.config.Scope;
import d2o.core.service.Services;
import d2o.loop.ErrorLog;
import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.runtime.Interpreters;
import d2o.ruby.runtime.RubyProgram;
import d2o.ruby.trusterd.config.ConfigNodes;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import org.jruby.Ruby;
import org.jspecify.annotations.Nullable;

/**
 * The life of one Trusterd program. It may wait and fetch before it has a server, and after, so the session keeps a
 * loop and a client of its own. A server borrows that loop as its first, with the program's runtime on it.
 */
public final class ProgramSession implements AutoCloseable {
    private static final int MAX_TRUSTS = 64;

    private record Trust(@Nullable String caFile, boolean verifies) {}

    final HostServices hostServices;
    final Platform platform;
    final List<Long> forks;

    /** Null inside somebody else's program, which cannot be run again. */
    final @Nullable RubyProgram program;

    private final Services services;
    private final Client client;
    private final Interpreters interpreters;
    private final Map<String, HostServices.Log> logs = new ConcurrentHashMap<>();
    private final Map<Trust, ClientOptions> trusts = new ConcurrentHashMap<>();
    private final Set<ServerRun> serverRuns = ConcurrentHashMap.newKeySet();
    private final Map<Integer, Integer> runsByKey = new ConcurrentHashMap<>();
    private @Nullable FiberPool adopted;

    private ProgramSession(HostServices hostServices, @Nullable RubyProgram program, ErrorLog log) {
        this.hostServices = hostServices;
        this.program = program;
        this.forks = new CopyOnWriteArrayList<>(hostServices.inheritedForks());
        this.platform =
                new Platform(IoTransport.EPOLL.unavailability() == null ? IoTransport.EPOLL : IoTransport.NIO, 1, log);
        Scope defaults = new Scope(List.of());
        this.services = defaults.services();
        this.client = Client.of(defaults);
        this.interpreters = Interpreters.of(defaults);
        services.start(platform);
    }

    /** Runs a program to its end, and returns its exit status. Throws a {@link ConfigError} if it raises. */
    public static int run(RubyProgram program, HostServices hostServices, ErrorLog log) {
        try (ProgramSession session = new ProgramSession(hostServices, program, log)) {
            FiberPool fibers = session.interpreters.boot(session.home());
            return program.run(new Http2Module(session, session.client, null).defineIn(fibers.runtime()));
        }
    }

    /** Gives a running JRuby program the {@code HTTP2} module, until the session is closed. */
    public static ProgramSession adopt(Ruby runtime, HostServices hostServices, ErrorLog log) {
        ProgramSession session = new ProgramSession(hostServices, null, log);
        session.adopted = session.interpreters.adopt(runtime, session.home());
        new Http2Module(session, session.client, null).defineIn(runtime);
        return session;
    }

    /** Returns how often the program has called {@code run} before, with this key. */
    int countRun(int runKey) {
        return runsByKey.merge(runKey, 1, Integer::sum) - 1;
    }

    /** Runs {@code serving}, which the end of the session stops and waits for. */
    void during(ServerRun serverRun, Runnable serving) {
        serverRuns.add(serverRun);
        try {
            serving.run();
        } finally {
            serverRuns.remove(serverRun);
        }
    }

    /** Opens a log at the first call. All workers share it, so that their lines stay whole. */
    BiConsumer<Loop, byte[]> accessLog(String target) {
        return logs.computeIfAbsent(target, _ -> {
                    HostServices.Log log = hostServices.accessLog(ConfigNodes.text(target));
                    log.file().start(platform);
                    return log;
                })
                .writer();
    }

    /** Kept, because only calls with the very same trusted certificates share a connection. */
    ClientOptions clientOptions(@Nullable String caFile, boolean verifies) {
        Trust trust = new Trust(caFile, verifies);
        ClientOptions known = trusts.get(trust);
        if (known != null) return known;
        Scope scope = new Scope(List.of(ClientDirectives.FEATURE));
        scope.apply(List.of(ConfigNodes.entry("proxy.ssl.verify-peer", Boolean.toString(verifies))));
        if (caFile != null) scope.apply(List.of(ConfigNodes.entry("proxy.ssl.cafile", caFile)));
        ClientOptions options = ClientOptions.from(scope.settings());
        if (trusts.size() >= MAX_TRUSTS) trusts.clear();
        trusts.put(trust, options);
        return options;
    }

    @Override
    public void close() {
        serverRuns.forEach(ServerRun::stopAndWait);
        try {
            if (adopted != null) adopted.close();
            services.close();
            logs.values().forEach(log -> log.file().close());
        } finally {
            platform.close();
        }
    }

    private Loop home() {
        return platform.loops().getFirst();
    }
}
