package d2o.server;

import d2o.core.CoreSettings;
import d2o.core.Counters;
import d2o.core.Loop;
import d2o.core.MemoryBudget;
import d2o.core.Platform;
import d2o.core.Settings;
import d2o.core.Site;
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
final class Connections {
    private static final Duration POLL = Duration.ofMillis(2);
    private static final Duration FORCED_CLOSE = Duration.ofSeconds(5);

    private final Platform platform;
    private final Runnable onClosed;
    private final List<Lane> lanes;
    private final AddressLimit addressLimit;
    private final AtomicInteger open = new AtomicInteger();

    /** Those that were told to close for the soft limit, and have not yet. */
    private final AtomicInteger shedding = new AtomicInteger();

    private final LongAdder openCounter;
    private final LongAdder acceptedCounter;
    private final AtomicLong lastId = new AtomicLong();
    private volatile Settings global = Settings.DEFAULTS;
    private volatile int limit;

    Connections(Platform platform, Runnable onClosed) {
        this.platform = platform;
        this.onClosed = onClosed;
        this.addressLimit = new AddressLimit(platform);
        this.lanes = platform.loops().stream()
                .map(loop -> new Lane(loop, this::closed))
                .toList();
        this.openCounter = platform.counters().named("connections");
        this.acceptedCounter = platform.counters().named("num-sessions");
    }

    /** Takes over a config's limits, and moves the open connections to it. */
    void switchTo(Settings global) {
        this.global = global;
        this.limit = global.isSet(Listening.MAX_CONNECTIONS) ? global.get(Listening.MAX_CONNECTIONS) : defaultLimit();
        addressLimit.switchTo(global, limit);
        MemoryBudget.limit(platform, global.get(CoreSettings.MAX_CLIENT_MEMORY));
        Counters counters = platform.counters();
        counters.set("max-connections", limit);
        if (global.isSet(Listening.SOFT_LIMIT)) {
            counters.set("soft-connection-limit", global.get(Listening.SOFT_LIMIT));
            counters.set(
                    "soft-connection-limit.min-age",
                    global.get(Listening.SOFT_LIMIT_MIN_AGE).toSeconds());
        } else {
            counters.remove("soft-connection-limit");
            counters.remove("soft-connection-limit.min-age");
        }
        lanes.forEach(lane -> lane.forEach(Guest::followReload));
    }

    boolean hasRoom() {
        return open.get() < limit;
    }

    /** Takes ownership of a channel that belongs to no loop yet. */
    void add(Channel channel, Frontage frontage) {
        long id = nextId();
        acceptedCounter.increment();
        Lane lane = leastBusy();
        if (lane == null) {
            channel.unsafe().closeForcibly();
            return;
        }
        open.incrementAndGet();
        openCounter.increment();
        Duration timeout = global.get(Listening.HANDSHAKE_TIMEOUT);
        lane.add(new Arrival(channel, lane.loop(), new Passage(frontage), id, timeout, addressLimit));
    }

    /** For a connection that began on {@code loop}. Call it there. */
    void adopt(Loop loop, Guest guest) {
        acceptedCounter.increment();
        open.incrementAndGet();
        openCounter.increment();
        lanes.get(loop.index()).adopt(guest);
    }

    AddressLimit addressLimit() {
        return addressLimit;
    }

    long nextId() {
        return lastId.incrementAndGet();
    }

    /** Closes idle connections until the soft limit is met. */
    void shedIdle() {
        if (!isAboveSoftLimit()) return;
        Duration minAge = global.get(Listening.SOFT_LIMIT_MIN_AGE);
        lanes.stream()
                .filter(lane -> !lane.loop().isStuck())
                .forEach(lane -> lane.forEach(arrival -> {
                    if (isAboveSoftLimit() && arrival.isIdleLongerThan(minAge)) shed(arrival);
                }));
    }

    /** Whether {@code site} has a request, or may still get one. Never call this on a loop. */
    boolean serve(Site site) {
        return ask(lane -> lane.serves(site)).contains(true);
    }

    /** Ends what is left of {@code site}, and counts the requests. Never call this on a loop. */
    int abandon(Site site) {
        return ask(lane -> lane.abandon(site)).stream().mapToInt(count -> count).sum();
    }

    /** The answers of the loops that are not stuck, and do not get stuck meanwhile. */
    private <T> List<T> ask(Function<Lane, Future<T>> question) {
        List<T> answers = new ArrayList<>();
        for (Lane lane : lanes) {
            if (lane.loop().isStuck()) continue;
            Future<T> answer = question.apply(lane);
            while (!answer.isDone() && !lane.loop().isStuck()) answer.awaitUninterruptibly(POLL.toMillis());
            if (answer.isDone()) answers.add(answer.syncUninterruptibly().getNow());
        }
        return answers;
    }

    /** Lets open requests finish, for as long as the config allows. */
    void close() {
        lanes.forEach(lane -> lane.forEach(Guest::drain));
        Duration timeout = global.get(Listening.SHUTDOWN_TIMEOUT);
        if (awaitNone(timeout.isZero() ? Duration.ofNanos(Long.MAX_VALUE) : timeout)) return;
        platform.errorLog().log("closing the connections that did not finish in time: " + open.get());
        lanes.forEach(lane -> lane.forEach(Guest::abort));
        awaitNone(FORCED_CLOSE);
    }

    private boolean isAboveSoftLimit() {
        return open.get() - shedding.get() > global.get(Listening.SOFT_LIMIT);
    }

    private void shed(Guest arrival) {
        shedding.incrementAndGet();
        arrival.channel().closeFuture().addListener(_ -> shedding.decrementAndGet());
        platform.counters().named("connections.idle-closed").increment();
        arrival.drain();
    }

    /** Polls, because a loop may also get stuck meanwhile, and its connections will then never close. */
    private boolean awaitNone(Duration limit) {
        long began = System.nanoTime();
        while (lanes.stream().anyMatch(lane -> lane.size() > 0 && !lane.loop().isStuck())) {
            if (System.nanoTime() - began >= limit.toNanos()) return false;
            LockSupport.parkNanos(POLL.toNanos());
        }
        return true;
    }

    /** Equally busy loops take turns. Null if every loop is stuck. */
    private @Nullable Lane leastBusy() {
        Lane best = null;
        for (int i = 0; i < lanes.size(); i++) {
            Lane lane = lanes.get((int) ((lastId.get() + i) % lanes.size()));
            if (!lane.loop().isStuck() && (best == null || lane.size() < best.size())) best = lane;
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
