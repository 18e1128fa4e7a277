package d2o.server.reload;

import d2o.core.service.Services;
import d2o.loop.ErrorLog;
import d2o.server.connection.Connections;
import d2o.server.listen.ListenDirectives;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** The configs that take no more requests. Each is closed once the work that it accepted is done, or at its deadline. */
public final class DrainingGenerations {
    /** Each keeps its Ruby runtimes, so one more cuts the oldest short. */
    private static final int MAX_DRAINING = 8;

    /** The collector keeps a third of the heap for young objects, and runs all the time once the rest is nearly full. */
    private static final double MAX_HEAP_SHARE = 0.55;

    private static final int MAX_LOGGED = 20;
    private static final Duration POLL = Duration.ofMillis(20);

    private final Connections connections;
    private final ErrorLog log;
    private final List<Drain> draining = new ArrayList<>();

    public DrainingGenerations(Connections connections, ErrorLog log) {
        this.connections = connections;
        this.log = log;
    }

    /** @param timeout zero for no limit */
    public void add(Generation old, Duration timeout) {
        forgetClosed();
        if (draining.size() == MAX_DRAINING) draining.removeFirst().force();
        Drain drain = new Drain();
        draining.add(drain);
        BooleanSupplier overdue = after(System.nanoTime(), timeout);
        Thread.ofPlatform().name("d2o-retire").start(() -> drain.run(old, overdue));
    }

    /** Cuts the oldest configs short, as far as the heap has no room for one more beside them. */
    public void makeRoom() {
        forgetClosed();
        if (draining.isEmpty() || excess() <= 0) return;
        // Until a collection, the figure includes garbage.
        System.gc();
        for (long left = Math.min(excess(), draining.size()); left > 0; left--) {
            log.log("closing the oldest config before its shutdown-timeout, as the heap has no room for one more");
            draining.removeFirst().force();
        }
    }

    /**
     * Waits for the work of the last config and of all before it, and closes them. Call it once the connections have
     * closed.
     *
     * @param began when the stop did, by {@link System#nanoTime}
     */
    public void closeWith(Generation last, long began) {
        Services services = last.site().services();
        BooleanSupplier overdue = after(began, last.site().settings().get(ListenDirectives.SHUTDOWN_TIMEOUT));
        try {
            awaitIdle(() -> services.isBusy() || draining.stream().anyMatch(each -> !each.done.isDone()), overdue);
            logUnfinished(services);
            draining.forEach(Drain::force);
            draining.clear();
        } finally {
            last.close();
        }
    }

    private void forgetClosed() {
        draining.removeIf(drain -> drain.done.isDone());
    }

    /** How many configs must go for one more to fit, if each takes an equal part of the heap that is in use. */
    private long excess() {
        Runtime jvm = Runtime.getRuntime();
        int open = draining.size() + 1;
        double perConfig = (double) (jvm.totalMemory() - jvm.freeMemory()) / open;
        long fitting = (long) (jvm.maxMemory() * MAX_HEAP_SHARE / perConfig);
        return open + 1 - fitting;
    }

    private void logUnfinished(Services services) {
        List<String> work = services.unfinishedWork();
        work.stream().limit(MAX_LOGGED).forEach(each -> log.log("cutting off unfinished work: " + each));
        if (work.size() > MAX_LOGGED) log.log("cutting off unfinished work: " + (work.size() - MAX_LOGGED) + " more");
    }

    private static BooleanSupplier after(long began, Duration timeout) {
        return () -> timeout.isPositive() && System.nanoTime() - began >= timeout.toNanos();
    }

    /** Idle must be seen twice in a row, since work that passes from one thread to another can slip through one look. */
    private static boolean awaitIdle(BooleanSupplier busy, BooleanSupplier overdue) {
        for (boolean wasIdle = false; ; LockSupport.parkNanos(POLL.toNanos())) {
            boolean idle = !busy.getAsBoolean();
            if ((idle && wasIdle) || overdue.getAsBoolean()) return idle;
            wasIdle = idle;
        }
    }

    /** It holds no field for its generation, which can then be collected as soon as it is closed. */
    private final class Drain {
        final CompletableFuture<Boolean> done = new CompletableFuture<>();
        private volatile boolean forced;

        void force() {
            forced = true;
            done.join();
        }

        void run(Generation old, BooleanSupplier overdue) {
            Services services = old.site().services();
            try {
                BooleanSupplier busy = () -> connections.serve(old.site()) || services.isBusy();
                if (!awaitIdle(busy, () -> forced || overdue.getAsBoolean())) {
                    logUnfinished(services);
                    int cut = connections.abandon(old.site());
                    if (cut > 0) log.log("ending the old config's requests that did not finish in time: " + cut);
                }
                old.close();
            } catch (RuntimeException e) {
                log.log("while closing the old config: " + e);
            } finally {
                done.complete(true);
            }
        }
    }
}
