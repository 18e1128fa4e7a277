package d2o.loop;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import d2o.http.Failure;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/** One event loop. A connection, its exchanges and their upstream calls all stay on the same one. */
public final class Loop implements Executor {
    private final Platform platform;
    private final int index;
    private final EventLoop eventLoop;
    private final FileReadQueue fileReads = new FileReadQueue();
    private final MemoryBudget memory = new MemoryBudget(this);
    private final DeferredWork deferred = new DeferredWork(this);
    private final DeadlineBatch deadlines = new DeadlineBatch(this);
    private final WallClock clock = new WallClock();
    private volatile boolean stuck;

    Loop(Platform platform, int index, EventLoop eventLoop) {
        this.platform = platform;
        this.index = index;
        this.eventLoop = eventLoop;
    }

    public Platform platform() {
        return platform;
    }

    public int index() {
        return index;
    }

    public EventLoop eventLoop() {
        return eventLoop;
    }

    /** For use on this loop only. */
    public MemoryBudget memory() {
        return memory;
    }

    /** For use on this loop only. */
    public DeferredWork deferred() {
        return deferred;
    }

    /** For use on this loop only. */
    public WallClock clock() {
        return clock;
    }

    DeadlineBatch deadlines() {
        return deadlines;
    }

    public ByteBufAllocator allocator() {
        return ByteBufAllocator.DEFAULT;
    }

    /** False on a Fiber, even on one that this loop carries. */
    public boolean isCurrent() {
        return eventLoop.inEventLoop();
    }

    /** Whether a script holds this loop and cannot be stopped. Such a loop gets no new connections. */
    public boolean isStuck() {
        return stuck;
    }

    public void setStuck(boolean stuck) {
        this.stuck = stuck;
    }

    @Override
    public void execute(Runnable task) {
        eventLoop.execute(task);
    }

    public Future<?> schedule(Duration delay, Runnable task) {
        return eventLoop.schedule(task, delay.toNanos(), NANOSECONDS);
    }

    /** Runs short blocking work, such as disk I/O, on a bounded pool. The future's listeners run on this loop. */
    public <T> Future<T> offload(Callable<T> work) {
        Promise<T> result = eventLoop.newPromise();
        try {
            platform.blocking().execute(() -> {
                try {
                    result.trySuccess(work.call());
                } catch (Throwable e) {
                    // Also an Error, such as a lack of buffers: its request would wait for ever.
                    result.tryFailure(e);
                }
            });
        } catch (RejectedExecutionException _) {
            result.setFailure(Failure.server(503, "Service Unavailable", "too much blocking work is waiting"));
        }
        return result;
    }

    public FileReadQueue fileReads() {
        return fileReads;
    }
}
