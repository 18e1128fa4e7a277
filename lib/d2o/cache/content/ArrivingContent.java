package d2o.cache.content;

import d2o.http.Body;
import d2o.http.ByteRange;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pump;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.util.concurrent.Future;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Content that one loop receives while readers on any loop follow it. It is read from the origin at full speed, and
 * kept. If it outgrows what may be kept, it only passes through, at the pace of its slowest reader.
 */
public final class ArrivingContent implements CachedContent, Pump.Sink {
    private static final int SEGMENT_OVERHEAD_BYTES = 64;
    private static final int MIN_WINDOW_BYTES = 256 * 1024;

    /** For how long a reader that takes nothing may keep others waiting. */
    private static final Duration MAX_STALL = Duration.ofSeconds(10);

    /** Hears once how it has ended, on the receiving loop. */
    public interface Observer {
        /** Called before any reader gets the last byte, so that the client's next request finds the entry. */
        void onWhole(StoredContent content);

        void onTooLarge();

        void onBroken();
    }

    /** Readers hold on to their own segment, so those that all have passed are garbage. */
    private static final class Segment {
        final byte[] bytes;
        final long end;
        final long weightSoFar;

        @Nullable
        Segment next;

        Segment(byte[] bytes, @Nullable Segment previous) {
            this.bytes = bytes;
            this.end = bytes.length + (previous == null ? 0 : previous.end);
            this.weightSoFar = bytes.length + (previous == null ? 0 : previous.weightSoFar + SEGMENT_OVERHEAD_BYTES);
        }
    }

    private final Loop receivingLoop;
    private final long length;
    private final long maxBytes;
    private final TransitBudget transit;
    private final Observer observer;
    private final Pump pump;
    private @Nullable Future<?> stallTimer;

    // The rest is guarded by this.
    private final Set<Reader> readers = new HashSet<>();
    private Segment last = new Segment(new byte[0], null);

    /** Null once new readers cannot start from the segments. */
    private @Nullable Segment first = last;

    private @Nullable StoredContent whole;
    private @Nullable Headers trailers;
    private @Nullable Throwable failure;

    /** How far the slowest reader may fall behind; 0 while everything is kept. */
    private long window;

    private long charged;
    private boolean paused;
    private boolean ended;

    /** Takes ownership of {@code source}, and reads nothing before {@link #start}. */
    public ArrivingContent(Loop loop, Body source, long maxBytes, TransitBudget transit, Observer observer) {
        this.receivingLoop = loop;
        this.length = source.length();
        this.maxBytes = maxBytes;
        this.transit = transit;
        this.observer = observer;
        this.pump = new Pump(source, this);
    }

    public void start() {
        pump.run();
    }

    @Override
    public synchronized long length() {
        return whole == null ? length : whole.length();
    }

    @Override
    public synchronized @Nullable Body open(Loop loop, @Nullable ByteRange range) {
        if (whole != null) return whole.open(loop, range);
        if (first == null) return null;
        Reader reader = new Reader(loop, first, range);
        readers.add(reader);
        return reader;
    }

    @Override
    public synchronized boolean isReady() {
        paused = window > 0 && (readers.isEmpty() || backlog() > window);
        return !paused;
    }

    @Override
    public void onPause() {
        boolean unwanted;
        boolean stalled;
        synchronized (this) {
            unwanted = paused && readers.isEmpty();
            stalled = paused && readers.size() > 1;
        }
        if (unwanted) {
            pump.stop(Failure.clientLeft());
            onError(Failure.clientLeft());
        } else if (stalled && stallTimer == null) {
            stallTimer = receivingLoop.schedule(MAX_STALL, this::dropStalledReaders);
        }
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        byte[] bytes = ByteBufUtil.getBytes(chunk);
        chunk.release();
        cancelStallTimer();
        boolean outgrown;
        boolean complete;
        synchronized (this) {
            last.next = new Segment(bytes, last);
            last = last.next;
            boolean noRoom = last.weightSoFar > StoredContent.SLICE_BYTES && transit.isSpent();
            outgrown = first != null && (last.end > maxBytes || noRoom);
            if (outgrown) {
                first = null;
                window = Math.max(MIN_WINDOW_BYTES, backlog());
            }
            complete = last.end == length;
            updateCharge();
        }
        if (outgrown) observer.onTooLarge();
        if (complete) keepWhole();
        wakeReaders();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        keepWhole();
        finish(trailers, null);
    }

    @Override
    public void onError(Throwable cause) {
        boolean wasKept;
        synchronized (this) {
            wasKept = first != null;
            first = null;
        }
        if (wasKept) observer.onBroken();
        finish(null, cause);
    }

    private void keepWhole() {
        StoredContent joined;
        synchronized (this) {
            if (first == null) return;
            ByteBuffer all = ByteBuffer.allocate((int) last.end);
            for (Segment segment = first; segment != null; segment = segment.next) all.put(segment.bytes);
            joined = new StoredContent(all.array(), transit);
            whole = joined;
            first = null;
        }
        observer.onWhole(joined);
    }

    private void finish(@Nullable Headers trailers, @Nullable Throwable failure) {
        cancelStallTimer();
        synchronized (this) {
            this.ended = true;
            this.trailers = trailers;
            this.failure = failure;
            updateCharge();
        }
        wakeReaders();
    }

    private void wakeReaders() {
        List<Reader> waiting = new ArrayList<>();
        synchronized (this) {
            for (Reader reader : readers) {
                if (reader.caughtUp) waiting.add(reader);
                reader.caughtUp = false;
            }
        }
        for (Reader reader : waiting) {
            if (reader.loop.isCurrent()) reader.deliver();
            else reader.loop.execute(reader::deliver);
        }
    }

    private void dropStalledReaders() {
        stallTimer = null;
        synchronized (this) {
            if (readers.stream().anyMatch(reader -> reader.caughtUp)) {
                for (Reader reader : List.copyOf(readers)) {
                    if (reader.lag() > window) reader.leave();
                }
            }
        }
        pump.run();
    }

    private void cancelStallTimer() {
        if (stallTimer != null) stallTimer.cancel(false);
        stallTimer = null;
    }

    private long backlog() {
        long backlog = 0;
        for (Reader reader : readers) backlog = Math.max(backlog, reader.lag());
        return backlog;
    }

    private void updateCharge() {
        long due = first != null ? last.weightSoFar : backlog();
        // Through this object, its readers also keep the joined content from being collected.
        if (whole != null && !readers.isEmpty()) due += whole.length();
        transit.add(due - charged);
        charged = due;
    }

    /** Confined to its own loop, but for what the enclosing lock guards. */
    private final class Reader implements Body {
        final Loop loop;
        private final long from;
        private final long to;
        private @Nullable Receiver receiver;

        /** The last one that it has read; null once it has left. Guarded, as is {@link #caughtUp}. */
        private @Nullable Segment segment;

        boolean caughtUp;

        Reader(Loop loop, Segment start, @Nullable ByteRange range) {
            this.loop = loop;
            this.segment = start;
            this.from = range == null ? 0 : range.first();
            this.to = range == null ? Long.MAX_VALUE : range.last() + 1;
        }

        @Override
        public long length() {
            return to == Long.MAX_VALUE ? length : to - from;
        }

        @Override
        public void read(Receiver receiver) {
            this.receiver = receiver;
            deliver();
        }

        @Override
        public void close(@Nullable Throwable cause) {
            receiver = null;
            synchronized (ArrivingContent.this) {
                leave();
                if (first == null && (!ended || readers.isEmpty())) updateCharge();
                resumeSource();
            }
        }

        long lag() {
            return segment == null ? 0 : last.weightSoFar - segment.weightSoFar;
        }

        void leave() {
            segment = null;
            readers.remove(this);
        }

        void deliver() {
            Receiver waiting = receiver;
            if (waiting == null) return;
            Consumer<Receiver> event;
            synchronized (ArrivingContent.this) {
                event = advance();
                caughtUp = event == null;
                resumeSource();
            }
            if (event == null) return;
            receiver = null;
            event.accept(waiting);
        }

        /** What to tell the receiver once the lock is free; null if there is nothing yet. */
        private @Nullable Consumer<Receiver> advance() {
            if (segment == null) {
                return waiting -> waiting.onError(Failure.client(499, "it held up the others who read this response"));
            }
            if (segment.end >= to) return waiting -> waiting.onEnd(null);
            while (segment.next != null) {
                segment = segment.next;
                if (segment.end <= from) continue;
                long start = segment.end - segment.bytes.length;
                int skipped = (int) Math.max(0, from - start);
                int size = (int) (Math.min(segment.end, to) - start) - skipped;
                ByteBuf chunk = Unpooled.wrappedBuffer(segment.bytes, skipped, size);
                return waiting -> waiting.onChunk(chunk);
            }
            Throwable cause = failure;
            if (cause != null) return waiting -> waiting.onError(cause);
            Headers own = trailers == null ? null : trailers.copy();
            return ended ? waiting -> waiting.onEnd(own) : null;
        }

        private void resumeSource() {
            if (!paused || ended) return;
            paused = false;
            receivingLoop.execute(pump::run);
        }
    }
}
