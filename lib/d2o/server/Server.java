package d2o.server;

import static java.util.Objects.requireNonNull;

import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.Site;
import d2o.core.settings.Settings;
import d2o.log.RequestMetrics;
import d2o.loop.ErrorLog;
import d2o.loop.IoTransport;
import d2o.loop.Platform;
import d2o.os.PrivilegedAction;
import d2o.os.Privileges;
import d2o.server.listen.BoundListener;
import d2o.server.listen.ListenDirectives;
import d2o.server.listen.ListenerConfigs;
import d2o.server.listen.LoopThreads;
import d2o.server.reload.DrainingGenerations;
import d2o.server.reload.Generation;
import d2o.tls.CertificateWatcher;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A running server. It changes nothing about its process, so several can share a JVM. */
public final class Server implements AutoCloseable {
    /** A config that has its sockets and services, and takes no requests yet. */
    private record Candidate(Generation generation, List<BoundListener> listeners) {}

    private final LoopThreads threads;
    private final IoTransport wantedIo;
    private final Platform platform;
    private final Acceptor acceptor;
    private final DrainingGenerations drainingGenerations;
    private @Nullable Candidate first;
    private @Nullable Generation current;
    private volatile List<SocketAddress> addresses = List.of();
    private volatile List<String> urls = List.of();
    private boolean closed;

    private Server(Site site, ErrorLog log, Privileges privileges) {
        this.threads = site.settings().get(ListenDirectives.THREADS);
        this.wantedIo = site.settings().get(ListenDirectives.IO);
        this.platform = site.settings()
                .get(CoreSettings.BASE_PLATFORM)
                .map(base -> base.extendedTo(threads.count(), log))
                .orElseGet(() -> new Platform(available(wantedIo, log), threads.count(), log));
        platform.usePrivileges(privileges);
        this.acceptor = new Acceptor(platform);
        this.drainingGenerations = new DrainingGenerations(acceptor.connections(), log);
    }

    /** Binds, starts the config's services and serves. After a {@code ConfigError} nothing is left open. */
    public static Server start(Scope global, ErrorLog log) {
        Server server = open(global, log, Privileges.OWN);
        server.serve(false, () -> false);
        return server;
    }

    /** Throws the {@code ConfigError} of any fault that can be found without opening a port. It loads the scripts. */
    public static void check(Scope global) {
        check(global, System.err::println, () -> {});
    }

    /** @param beforeScripts the moment to give up root */
    public static void check(Scope global, ErrorLog log, Runnable beforeScripts) {
        Site site = global.build();
        try {
            new ListenerConfigs(site, Privileges.OWN).close();
            site.services().check();
            beforeScripts.run();
            site.services().checkLoad(log);
        } finally {
            site.services().close();
        }
    }

    /** The sockets that a config listens on. This opens nothing. */
    public static List<PrivilegedAction> sockets(Scope global) {
        return ListenerConfigs.sockets(global.build());
    }

    /** The part of {@link #start} that may take root. No script has run, and connections are refused until {@link #serve}. */
    public static Server open(Scope global, ErrorLog log, Privileges privileges) {
        Site site = global.build();
        Server server = new Server(site, log, privileges);
        try {
            server.first = server.prepare(site);
            server.threads.pin(server.platform.loops());
            return server;
        } catch (RuntimeException | Error e) {
            server.close();
            throw e;
        }
    }

    /**
     * Loads the scripts, and then listens. A failure closes the server.
     *
     * @param hasLeftRoot whether the process has given up root since {@link #open}
     * @param cancelled polled while scripts load; once it is true, this throws a {@code CancellationException}
     */
    public synchronized void serve(boolean hasLeftRoot, BooleanSupplier cancelled) {
        Candidate next = requireNonNull(first);
        Site site = next.generation().site();
        try {
            site.services().load(platform, cancelled);
            for (BoundListener port : next.listeners()) {
                if (port instanceof StreamListener listener) listener.listen(site.settings(), hasLeftRoot);
            }
            first = null;
            switchTo(next);
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
        platform.beginServing();
        acceptor.start();
    }

    /**
     * Starts another config beside the present one, which serves meanwhile, and returns once new requests go to it.
     * The old requests then finish in the background. After a {@code ConfigError} nothing has changed. Never call this
     * on an event loop.
     */
    public void reload(Scope global) {
        reload(global, () -> false);
    }

    /** @param cancelled as for {@link #serve} */
    public synchronized void reload(Scope global, BooleanSupplier cancelled) {
        if (closed) throw new IllegalStateException("the server is closed");
        Site site = global.build();
        Candidate next = prepare(site);
        try {
            drainingGenerations.makeRoom();
            site.services().load(platform, cancelled);
        } catch (RuntimeException | Error e) {
            discard(next);
            throw e;
        }
        switchTo(next);
        Settings settings = site.settings();
        if (!settings.get(ListenDirectives.THREADS).isSameAs(threads)) noteNeedOfRestart("num-threads");
        if (settings.get(ListenDirectives.IO) != wantedIo) noteNeedOfRestart("io-backend");
    }

    /** 1 at the start, and one more after each reload. */
    public long generation() {
        return platform.counters().named("generation").sum();
    }

    /** In the config's order, global listeners first, with the actual port in place of 0. */
    public List<SocketAddress> addresses() {
        return addresses;
    }

    /** The same addresses as a person on this machine would open them. */
    public List<String> urls() {
        return urls;
    }

    public Platform platform() {
        return platform;
    }

    /** Stops accepting, lets accepted work finish, and ends every thread. Never call this on an event loop. */
    @Override
    public synchronized void close() {
        if (closed) return;
        closed = true;
        long began = System.nanoTime();
        stop(CertificateWatcher.of(platform)::close);
        if (first != null) discard(first);
        Generation last = current;
        if (last != null) stop(last.site().services()::deactivate);
        stop(acceptor::close);
        if (last != null) stop(() -> drainingGenerations.closeWith(last, began));
        stop(platform::close);
    }

    private void switchTo(Candidate candidate) {
        Generation next = candidate.generation();
        List<BoundListener> listeners = candidate.listeners();
        Site site = next.site();
        if (current != null) current.site().services().deactivate();
        if (current != null) RequestMetrics.keepOnlyPathsOf(site, platform.metrics());
        site.services().activate(platform);
        acceptor.switchTo(listeners, next);
        addresses = listeners.stream().map(BoundListener::address).toList();
        urls = listeners.stream().map(BoundListener::url).toList();
        platform.counters().named("generation").increment();
        ListenerConfigs listenerConfigs = next.listenerConfigs();
        Duration interval =
                listenerConfigs.usesTls() ? site.settings().get(CertificateWatcher.INTERVAL) : Duration.ZERO;
        CertificateWatcher.of(platform).follow(() -> listenerConfigs.renewCertificates(platform.errorLog()), interval);
        if (current != null) drainingGenerations.add(current, site.settings().get(ListenDirectives.SHUTDOWN_TIMEOUT));
        current = next;
    }

    /** Does all but load the scripts. A failure closes all that was opened. */
    private Candidate prepare(Site site) {
        Generation next = Generation.of(site, platform);
        List<BoundListener> listeners = List.of();
        try {
            if (current == null && next.listenerConfigs().usesFallbackTls()) {
                platform.errorLog().log("BoringSSL is not available; using the JDK's TLS");
            }
            // Binding comes first: a busy port is found at once.
            listeners = acceptor.listenersFor(next);
            next.site().services().start(platform);
            // A service may have put certificates in place of stand-ins, which no client should meet.
            next.listenerConfigs().renewCertificates(platform.errorLog());
            return new Candidate(next, listeners);
        } catch (RuntimeException | Error e) {
            discard(new Candidate(next, listeners));
            throw e;
        }
    }

    private void discard(Candidate candidate) {
        acceptor.discard(candidate.listeners());
        stop(candidate.generation()::close);
    }

    private void stop(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            platform.errorLog().log("while stopping: " + e);
        }
    }

    private void noteNeedOfRestart(String directive) {
        platform.errorLog().log(directive + " has changed, which takes a restart");
    }

    private static IoTransport available(IoTransport wanted, ErrorLog log) {
        Throwable unavailability = wanted.unavailability();
        if (unavailability == null) return wanted;
        IoTransport used = wanted == IoTransport.IO_URING && IoTransport.EPOLL.unavailability() == null
                ? IoTransport.EPOLL
                : IoTransport.NIO;
        String reason =
                String.valueOf(unavailability.getMessage()).lines().findFirst().orElse("");
        log.log("%s is not available (%s); using %s".formatted(name(wanted), reason, name(used)));
        return used;
    }

    private static String name(IoTransport io) {
        return io.name().toLowerCase(Locale.ROOT);
    }
}
