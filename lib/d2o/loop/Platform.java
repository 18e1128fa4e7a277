package d2o.loop;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.sun.management.UnixOperatingSystemMXBean;
import d2o.metrics.Counters;
import d2o.metrics.Metrics;
import d2o.os.Privileges;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What one server has whatever its config: event loops, threads for blocking work, the error log and metrics. */
public final class Platform implements AutoCloseable {
    /** Fibers run on their loop's stack, and the default allows only a few hundred levels of Ruby. */
    public static final long STACK_BYTES = 16L << 20;

    private static final int BLOCKING_THREADS = 32;
    private static final int BLOCKING_QUEUE = 16_384;
    private static final int DESCRIPTORS_WITHOUT_RLIMIT = 16_384;

    private final IoTransport io;
    private final ErrorLog errorLog;
    private final @Nullable EventLoopGroup group;
    private final List<Loop> loops;
    private final ThreadPoolExecutor blocking;
    private final Metrics metrics = new Metrics();
    private final Counters counters = new Counters(metrics);
    private final Map<Class<?>, Object> lasting;
    private final List<Runnable> waitingToServe = new ArrayList<>();
    private boolean serving;
    private volatile Privileges privileges = Privileges.OWN;

    public Platform(IoTransport io, int loopCount, ErrorLog errorLog) {
        this(io, List.of(), loopCount, errorLog, new ConcurrentHashMap<>());
    }

    private Platform(
            IoTransport io, List<Loop> borrowed, int loopCount, ErrorLog errorLog, Map<Class<?>, Object> lasting) {
        this.io = io;
        this.lasting = lasting;
        this.errorLog = errorLog;
        errorLog.countDropsIn(counters);
        this.blocking = new ThreadPoolExecutor(
                BLOCKING_THREADS,
                BLOCKING_THREADS,
                30,
                SECONDS,
                new ArrayBlockingQueue<>(BLOCKING_QUEUE),
                Thread.ofPlatform().name("d2o-blocking-", 0).daemon().factory());
        blocking.allowCoreThreadTimeOut(true);
        AtomicInteger started = new AtomicInteger(borrowed.size());
        ThreadFactory threads =
                task -> new FastThreadLocalThread(null, task, "d2o-loop-" + started.getAndIncrement(), STACK_BYTES);
        int own = loopCount - borrowed.size();
        this.group = own > 0 ? new MultiThreadIoEventLoopGroup(own, threads, io.handlers()) : null;
        List<Loop> loops = new ArrayList<>();
        for (Loop each : borrowed) loops.add(new Loop(this, loops.size(), each.eventLoop()));
        if (group != null) {
            for (EventExecutor each : group) loops.add(new Loop(this, loops.size(), (EventLoop) each));
        }
        this.loops = List.copyOf(loops);
    }

    /** A platform whose first loops run on the threads of this one, and that shares its lasting objects. */
    public Platform extendedTo(int loopCount, ErrorLog errorLog) {
        return new Platform(io, loops, loopCount, errorLog, lasting);
    }

    /** How many descriptors the process may have open. */
    public static long descriptorLimit() {
        return ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                ? unix.getMaxFileDescriptorCount()
                : DESCRIPTORS_WITHOUT_RLIMIT;
    }

    public IoTransport io() {
        return io;
    }

    public List<Loop> loops() {
        return loops;
    }

    public ErrorLog errorLog() {
        return errorLog;
    }

    public Privileges privileges() {
        return privileges;
    }

    /** Call it before any service starts. */
    public void usePrivileges(Privileges privileges) {
        this.privileges = privileges;
    }

    /** Runs {@code task} once the server has given up root, just before its first connection; after that, at once. */
    public synchronized void whenServing(Runnable task) {
        if (serving) task.run();
        else waitingToServe.add(task);
    }

    public synchronized void beginServing() {
        serving = true;
        waitingToServe.forEach(Runnable::run);
        waitingToServe.clear();
    }

    public Metrics metrics() {
        return metrics;
    }

    public Counters counters() {
        return counters;
    }

    /** The one object of this type for the server's whole life, made at the first call. */
    public <T> T lasting(Class<T> type, Supplier<T> factory) {
        return type.cast(lasting.computeIfAbsent(type, _ -> factory.get()));
    }

    Executor blocking() {
        return blocking;
    }

    @Override
    public void close() {
        blocking.shutdownNow();
        if (group != null) group.shutdownGracefully(0, 2, SECONDS).awaitUninterruptibly(5, SECONDS);
    }
}
