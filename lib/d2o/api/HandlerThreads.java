package d2o.api;

import static java.util.concurrent.TimeUnit.SECONDS;

import d2o.core.service.Service;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;

/** The virtual threads on which the program's own code runs, since that may block. */
final class HandlerThreads implements Service {
    static final int MAX_HANDLERS = 16_384;

    private static final int CLOSE_TIMEOUT_SECONDS = 5;

    private final ExecutorService threads = Executors.newThreadPerTaskExecutor(
            Thread.ofVirtual().name("d2o-java-", 0).factory());

    /** A handler may outlive its request, so the limit on connections does not bound these. */
    private final AtomicInteger handlers = new AtomicInteger();

    /** Says whether there was room for it. */
    boolean tryRunHandler(Runnable handler) {
        if (handlers.incrementAndGet() > MAX_HANDLERS) {
            handlers.decrementAndGet();
            return false;
        }
        run(() -> {
            try {
                handler.run();
            } finally {
                handlers.decrementAndGet();
            }
        });
        return true;
    }

    /** Throws a {@link RejectedExecutionException} once closed. */
    Future<?> run(Runnable task) {
        return threads.submit(task);
    }

    /** For what must happen even after {@link #close}. */
    void cleanUp(Runnable task) {
        try {
            run(task);
        } catch (RejectedExecutionException _) {
            Thread.startVirtualThread(task);
        }
    }

    /** Interrupts what is still running. */
    @Override
    public void close() {
        threads.shutdownNow();
        try {
            threads.awaitTermination(CLOSE_TIMEOUT_SECONDS, SECONDS);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }
}
