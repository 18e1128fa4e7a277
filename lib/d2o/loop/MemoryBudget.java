package d2o.loop;

import io.netty.channel.Channel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One loop's part in {@code max-client-memory}. The other limits bound one connection each, and many connections at
 * those limits would fill any heap; so past this one, the connections that hold the most are dropped. A loop may use
 * what the others leave, and drops nobody while it is within an equal share. Confined to its loop.
 */
public final class MemoryBudget {
    private static final Duration REPORT_INTERVAL = Duration.ofSeconds(10);

    /** Finding the largest takes a sort, so each search frees an eighth of the share. */
    private static final int SLACK_DIVISOR = 8;

    private final Loop loop;
    private final Set<ConnectionMemory> connections = new HashSet<>();
    private final List<Channel> paused = new ArrayList<>();

    /** Other loops read it, and can do with a stale value. */
    private final AtomicLong held = new AtomicLong();

    private volatile long share = Long.MAX_VALUE;
    private boolean shedding;
    private long reportedAt = System.nanoTime() - REPORT_INTERVAL.toNanos();

    MemoryBudget(Loop loop) {
        this.loop = loop;
    }

    /** Sets the limit for all loops together. Safe on any thread. */
    public static void limit(Platform platform, long bytes) {
        for (Loop loop : platform.loops())
            loop.memory().share = bytes / platform.loops().size();
    }

    /** Starts counting for a client's connection, until it closes. */
    public ConnectionMemory open(Channel channel) {
        ConnectionMemory connectionMemory = new ConnectionMemory(this, channel);
        connections.add(connectionMemory);
        channel.closeFuture().addListener(_ -> {
            connections.remove(connectionMemory);
            connectionMemory.writeOff();
        });
        return connectionMemory;
    }

    /** Whether half is used. What can do without memory then does: it goes to disk, or stays uncompressed. */
    public boolean isTight() {
        return exceeds(share / 2);
    }

    /** What all loops hold. Safe on any thread. */
    public static long total(Platform platform) {
        long sum = 0;
        for (Loop loop : platform.loops()) sum += loop.memory().held.getOpaque();
        return sum;
    }

    void add(Channel channel, long change) {
        held.setOpaque(held.getPlain() + change);
        if (change <= 0 || !exceeds(share)) return;
        // Closing must wait until no request is half way through a step, and reading on would add to the debt.
        if (channel.config().isAutoRead()) {
            channel.config().setAutoRead(false);
            paused.add(channel);
        }
        if (!shedding) loop.execute(this::shed);
        shedding = true;
    }

    private boolean exceeds(long perLoop) {
        return held.getPlain() > perLoop
                && total(loop.platform()) / loop.platform().loops().size() > perLoop;
    }

    private void shed() {
        List<ConnectionMemory> largestFirst = connections.stream()
                .sorted(Comparator.comparingLong(ConnectionMemory::bytes).reversed())
                .toList();
        for (ConnectionMemory connectionMemory : largestFirst) {
            if (!exceeds(share - share / SLACK_DIVISOR)) break;
            report(connectionMemory);
            connectionMemory.drop();
        }
        shedding = false;
        List<Channel> resumed = List.copyOf(paused);
        paused.clear();
        resumed.stream()
                .filter(Channel::isActive)
                .forEach(channel -> channel.config().setAutoRead(true));
    }

    private void report(ConnectionMemory dropped) {
        loop.platform().counters().named("connections.memory-closed").increment();
        if (System.nanoTime() - reportedAt < REPORT_INTERVAL.toNanos()) return;
        reportedAt = System.nanoTime();
        loop.platform()
                .errorLog()
                .log("max-client-memory is used up: dropping the connections that hold the most, first one with "
                        + dropped.bytes() + " bytes");
    }
}
