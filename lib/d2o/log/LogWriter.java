package d2o.log;

import d2o.config.ConfigError;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Hands entries to a thread of its own, which writes them in batches. Callers take no lock and never wait, so event
 * loops and the Fibers that they carry may both call. What finds no room, or cannot be written, is dropped.
 */
final class LogWriter implements AutoCloseable {
    /** Tells the operator of lost entries: at once for the first, then at intervals. */
    interface LossReport {
        void report(long entries, String reason);
    }

    @SuppressWarnings("ArrayRecordComponent") // Handed over whole, and never compared.
    private record Entries(byte[] text, int count) {
        long cost() {
            return (long) text.length + ENTRY_OVERHEAD;
        }
    }

    static final int CAPACITY_BYTES = 8 << 20;

    private static final int BATCH_BYTES = 64 << 10;
    /** What a queued entry costs besides its text. */
    private static final int ENTRY_OVERHEAD = 48;

    private static final Duration GATHERING = Duration.ofMillis(20);
    private static final Duration REPORT_INTERVAL = Duration.ofSeconds(10);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

    private final OutputStream out;
    private final LongConsumer lossCounter;
    private final LossReport losses;
    private final Queue<Entries> queue = new ConcurrentLinkedQueue<>();
    private final AtomicLong queuedBytes = new AtomicLong();
    private final AtomicLong unreported = new AtomicLong();
    private final Thread thread;
    private volatile boolean asleep;
    private volatile boolean closed;

    private final ByteArrayOutputStream batch = new ByteArrayOutputStream();
    private @Nullable IOException failure;
    private long nextReport = System.nanoTime();

    /** Borrows {@code out}. */
    LogWriter(OutputStream out, LongConsumer lossCounter, LossReport losses) {
        this.out = out;
        this.lossCounter = lossCounter;
        this.losses = losses;
        this.thread = Thread.ofPlatform().name("d2o-log").daemon().unstarted(this::run);
        thread.start();
    }

    /** Takes ownership of the text of {@code count} entries, all or none of which are written. Says if it found room. */
    boolean write(byte[] text, int count) {
        Entries entries = new Entries(text, count);
        long queued = queuedBytes.getAndAdd(entries.cost());
        boolean fits = (queued == 0 || queued + entries.cost() <= CAPACITY_BYTES) && thread.isAlive();
        if (fits) {
            queue.add(entries);
        } else {
            queuedBytes.addAndGet(-entries.cost());
            lose(count);
        }
        if (asleep) {
            asleep = false;
            LockSupport.unpark(thread);
        }
        return fits;
    }

    /** Writes what is queued, but gives up on a stream that takes too long. */
    @Override
    public void close() {
        close(CLOSE_TIMEOUT);
    }

    /** Writes what is queued, however long that takes. */
    void closeWhenWritten() {
        close(ChronoUnit.FOREVER.getDuration());
    }

    private void close(Duration timeout) {
        closed = true;
        LockSupport.unpark(thread);
        try {
            if (thread.join(timeout)) return;
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
        for (Entries left; (left = queue.poll()) != null; ) lose(left.count());
        long lost = unreported.getAndSet(0);
        if (lost > 0) losses.report(lost, "the log was still stalled when it was closed");
    }

    /** After {@link #close}, whether it gave up. */
    boolean isStalled() {
        return thread.isAlive();
    }

    private void run() {
        while (!closed) {
            writeBatch();
            if (System.nanoTime() - nextReport >= 0) reportLosses();
            if (queue.isEmpty()) rest();
        }
        while (!queue.isEmpty()) writeBatch();
        reportLosses();
        writeBatch(); // The error log reports to itself.
    }

    /** A short nap comes first, during which nobody wakes this thread: a busy server makes no system call to log. */
    private void rest() {
        LockSupport.parkNanos(GATHERING.toNanos());
        asleep = true;
        if (queue.isEmpty() && !closed) {
            if (unreported.get() == 0) LockSupport.park();
            else LockSupport.parkNanos(nextReport - System.nanoTime());
        }
        asleep = false;
    }

    private void writeBatch() {
        int entries = 0;
        long freed = 0;
        batch.reset();
        while (batch.size() < BATCH_BYTES) {
            Entries next = queue.poll();
            if (next == null) break;
            batch.writeBytes(next.text());
            freed += next.cost();
            entries += next.count();
        }
        if (entries == 0) return;
        queuedBytes.addAndGet(-freed);
        try {
            batch.writeTo(out);
            out.flush();
        } catch (IOException e) {
            failure = e;
            lose(entries);
        }
    }

    private void lose(long entries) {
        lossCounter.accept(entries);
        unreported.addAndGet(entries);
    }

    private void reportLosses() {
        long lost = unreported.getAndSet(0);
        if (lost == 0) return;
        losses.report(lost, failure == null ? "the log cannot keep up" : ConfigError.reason(failure));
        failure = null;
        nextReport = System.nanoTime() + REPORT_INTERVAL.toNanos();
    }
}
