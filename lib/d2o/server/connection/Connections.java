package d2o.server.connection;

import d2o.core.CoreSettings;
import d2o.core.Site;
import d2o.core.settings.Settings;
import d2o.loop.Loop;
import d2o.loop.MemoryBudget;
import d2o.loop.Platform;
import d2o.metrics.Counters;
import d2o.server.listen.CurrentListenerConfig;
import d2o.server.listen.ListenDirectives;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The open connections of a server, spread over its loops. */
public final class Connections {
    private static final Duration POLL = Duration.ofMillis(2);
    private static final Duration FORCED_CLOSE = Duration.ofSeconds(5);

    private final Platform platform;
    private final Runnable onClosed;
    private final List<LoopConnections> perLoop;
    private final AddressLimit addressLimit;
    private final AtomicInteger open = new AtomicInteger();

    /** Those that were told to close for the soft limit, and have not yet. */
    private final AtomicInteger shedding = new AtomicInteger();

    private final LongAdder openCounter;
    private final LongAdder acceptedCounter;
    private final AtomicLong lastId = new AtomicLong();
    private volatile Settings global = Settings.DEFAULTS;
    private volatile int limit;

    public Connections(Platform platform, Runnable onClosed) {
        this.platform = platform;
        this.onClosed = onClosed;
        this.addressLimit = new AddressLimit(platform);
        this.perLoop = platform.loops().stream()
                .map(loop -> new LoopConnections(loop, this::closed))
                .toList();
        this.openCounter = platform.counters().named("connections");
        this.acceptedCounter = platform.counters().named("num-sessions");
    }

    /** Takes over a config's limits, and moves the open connections to it. */
    public void switchTo(Settings global) {
        this.global = global;
        this.limit = global.isSet(ListenDirectives.MAX_CONNECTIONS)
                ? global.get(ListenDirectives.MAX_CONNECTIONS)
                : defaultLimit();
        addressLimit.switchTo(global, limit);
        MemoryBudget.limit(platform, global.get(CoreSettings.MAX_CLIENT_MEMORY));
        Counters counters = platform.counters();
        counters.set("max-connections", limit);
        if (global.isSet(ListenDirectives.SOFT_LIMIT)) {
            counters.set("soft-connection-limit", global.get(ListenDirectives.SOFT_LIMIT));
            counters.set(
                    "soft-connection-limit.min-age",
                    global.get(ListenDirectives.SOFT_LIMIT_MIN_AGE).toSeconds());
        } else {
            counters.remove("soft-connection-limit");
            counters.remove("soft-connection-limit.min-age");
        }
        perLoop.forEach(loopConnections -> loopConnections.forEach(TrackedConnection::followReload));
    }

    public boolean hasRoom() {
        return open.get() < limit;
    }

    /** Takes ownership of a channel that belongs to no loop yet. */
    public void add(Channel channel, CurrentListenerConfig currentConfig) {
        long id = nextId();
        acceptedCounter.increment();
        LoopConnections loopConnections = leastBusy();
        if (loopConnections == null) {
            channel.unsafe().closeForcibly();
            return;
        }
        open.incrementAndGet();
        openCounter.increment();
        Duration timeout = global.get(ListenDirectives.HANDSHAKE_TIMEOUT);
        loopConnections.add(new ConnectionSetup(
                channel, loopConnections.loop(), new ConnectionRouting(currentConfig), id, timeout, addressLimit));
    }

    /** For a connection that began on {@code loop}. Call it there. */
    public void adopt(Loop loop, TrackedConnection trackedConnection) {
        acceptedCounter.increment();
        open.incrementAndGet();
        openCounter.increment();
        perLoop.get(loop.index()).adopt(trackedConnection);
    }

    public AddressLimit addressLimit() {
        return addressLimit;
    }

    public long nextId() {
        return lastId.incrementAndGet();
    }

    /** Closes idle connections until the soft limit is met. */
    public void shedIdle() {
        if (!isAboveSoftLimit()) return;
        Duration minAge = global.get(ListenDirectives.SOFT_LIMIT_MIN_AGE);
        perLoop.stream()
                .filter(loopConnections -> !loopConnections.loop().isStuck())
                .forEach(loopConnections -> loopConnections.forEach(setup -> {
                    if (isAboveSoftLimit() && setup.isIdleLongerThan(minAge)) shed(setup);
                }));
    }

    /** Whether {@code site} has a request, or may still get one. Never call this on a loop. */
    public boolean serve(Site site) {
        return ask(loopConnections -> loopConnections.serves(site)).contains(true);
    }

    /** Ends what is left of {@code site}, and counts the requests. Never call this on a loop. */
    public int abandon(Site site) {
        return ask(loopConnections -> loopConnections.abandon(site)).stream()
                .mapToInt(count -> count)
                .sum();
    }

    /** The answers of the loops that are not stuck, and do not get stuck meanwhile. */
    private <T> List<T> ask(Function<LoopConnections, Future<T>> question) {
        List<T> answers = new ArrayList<>();
        for (LoopConnections loopConnections : perLoop) {
            if (loopConnections.loop().isStuck()) continue;
            Future<T> answer = question.apply(loopConnections);
            while (!answer.isDone() && !loopConnections.loop().isStuck()) answer.awaitUninterruptibly(POLL.toMillis());
            if (answer.isDone()) answers.add(answer.syncUninterruptibly().getNow());
        }
        return answers;
    }

    /** Lets open requests finish, for as long as the config allows. */
    public void close() {
        perLoop.forEach(loopConnections -> loopConnections.forEach(TrackedConnection::drain));
        Duration timeout = global.get(ListenDirectives.SHUTDOWN_TIMEOUT);
        if (awaitNone(timeout.isZero() ? Duration.ofNanos(Long.MAX_VALUE) : timeout)) return;
        platform.errorLog().log("closing the connections that did not finish in time: " + open.get());
        perLoop.forEach(loopConnections -> loopConnections.forEach(TrackedConnection::abort));
        awaitNone(FORCED_CLOSE);
    }

    private boolean isAboveSoftLimit() {
        return open.get() - shedding.get() > global.get(ListenDirectives.SOFT_LIMIT);
    }

    private void shed(TrackedConnection setup) {
        shedding.incrementAndGet();
        setup.channel().closeFuture().addListener(_ -> shedding.decrementAndGet());
        platform.counters().named("connections.idle-closed").increment();
        setup.drain();
    }

    /** Polls, because a loop may also get stuck meanwhile, and its connections will then never close. */
    private boolean awaitNone(Duration limit) {
        long began = System.nanoTime();
        while (perLoop.stream()
                .anyMatch(loopConnections ->
                        loopConnections.size() > 0 && !loopConnections.loop().isStuck())) {
            if (System.nanoTime() - began >= limit.toNanos()) return false;
            LockSupport.parkNanos(POLL.toNanos());
        }
        return true;
    }

    /** Equally busy loops take turns. Null if every loop is stuck. */
    private @Nullable LoopConnections leastBusy() {
        LoopConnections best = null;
        for (int i = 0; i < perLoop.size(); i++) {
            LoopConnections loopConnections = perLoop.get((int) ((lastId.get() + i) % perLoop.size()));
            if (!loopConnections.loop().isStuck() && (best == null || loopConnections.size() < best.size()))
                best = loopConnections;
        }
        return best;
    }

    private void closed() {
        openCounter.decrement();
        open.decrementAndGet();
        onClosed.run();
    }

    /** A connection often needs a second descriptor, for a file or a backend. */
    private static int defaultLimit() {
        return Math.clamp(Platform.descriptorLimit() / 2, 1, Integer.MAX_VALUE);
    }
}
