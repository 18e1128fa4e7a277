package d2o.body;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.util.concurrent.Future;
import java.io.EOFException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what has been read of a body, so that it can be read again from any position. The source is pulled only when
 * a reader needs more. The start stays in memory; what lies past {@code temp-buffer-threshold} goes to a file, as
 * does all but a short start while memory is tight.
 */
public final class Spool {
    private static final int CHUNK_BYTES = 64 * 1024;
    private static final int NEVER_SPILLS = 1 << 30;

    /**
     * @param threshold how many bytes stay in memory
     * @param limit the value of {@code temp-buffer-limit}
     */
    public record Options(long threshold, Path folder, long limit) {}

    @SuppressWarnings("ArrayRecordComponent") // They are never compared.
    private record Written(long position, byte[] bytes) {}

    private record Expectation(long size, CompletableFuture<Long> outcome) {}

    private final Loop loop;
    private final Body source;
    private final Body.Meter meter;
    private final int memoryLimit;
    private final Options options;
    private final List<Expectation> expectations = new ArrayList<>(1);
    private final List<Reader> waiting = new ArrayList<>(1);

    /** Only ever appended to, so readers can be handed views of it. */
    private byte[] memory = {};

    private int memorySize;
    private @Nullable SpoolFile file;

    /** Lets a reader that keeps up with the source do without reading the file. */
    private @Nullable Written justWritten;

    private long size;
    private long wanted;
    private boolean pulling;
    private boolean pullingAhead;
    private boolean complete;
    private int loans;
    private boolean closesAfterLoans;
    private boolean closed;
    private @Nullable Headers trailers;
    private @Nullable Throwable failure;

    public Spool(Loop loop, Options options, Body source, Body.Meter meter) {
        this.meter = meter;
        this.loop = loop;
        this.source = source;
        this.memoryLimit = (int) Math.min(options.threshold(), NEVER_SPILLS);
        this.options = options;
    }

    /** The spool of which {@code body} is an unread view from the start, if it is one. */
    public static @Nullable Spool behind(Body body) {
        return body instanceof Reader reader && reader.position == 0 ? reader.spool() : null;
    }

    /** The content from {@code position} on, which must have been read before. Closing it leaves the spool open. */
    public Body from(long position) {
        return new Reader(position, false);
    }

    /** As {@link #from}, for a reader that may outlive the request: a whole body is kept until that is closed. */
    public Body lend(long position) {
        loans++;
        return new Reader(position, true);
    }

    /** Pulls a short body in before anyone asks, so that a reader can have it even after the request has ended. */
    public void readAhead(int bytes) {
        if (source.length() <= bytes) fill(bytes);
    }

    /** Pulls until this much or the whole body is here. The result is the size by then, or the body's failure. */
    public CompletableFuture<Long> fill(long bytes) {
        var outcome = new CompletableFuture<Long>();
        expectations.add(new Expectation(bytes, outcome));
        wanted = Math.max(wanted, bytes);
        wakeReaders();
        pullAhead();
        return outcome;
    }

    /** Runs {@code next} with the body's size once it has all arrived. If it breaks off, {@code broken} runs instead. */
    public void whenWhole(Consumer<Failure> broken, LongConsumer next) {
        fill(Long.MAX_VALUE).thenAccept(next::accept).exceptionally(failed -> {
            broken.accept(Failure.of(requireNonNullElse(failed.getCause(), failed)));
            return null;
        });
    }

    public void close(@Nullable Throwable cause) {
        source.close(cause);
        if (complete && file == null) return;
        closesAfterLoans = complete && loans > 0;
        if (closesAfterLoans) return;
        closed = true;
        failure = cause == null ? new EOFException("the request has ended") : cause;
        closeFile();
        wakeReaders();
    }

    private void closeFile() {
        if (file != null) loop.offload(file::close);
    }

    private void pull() {
        if (pulling) return;
        pulling = true;
        source.read(new Body.Receiver() {
            @Override
            public void onChunk(ByteBuf chunk) {
                byte[] bytes = ByteBufUtil.getBytes(chunk);
                chunk.release();
                keep(bytes);
            }

            @Override
            public void onEnd(@Nullable Headers last) {
                complete = true;
                trailers = last;
                pulled(0, null);
            }

            @Override
            public void onError(Throwable cause) {
                pulled(0, cause);
            }
        });
    }

    private void keep(byte[] bytes) {
        if (size == memorySize && fitsInMemory(size + bytes.length)) {
            int needed = memorySize + bytes.length;
            if (needed > memory.length) grow(Math.clamp(2L * memory.length, needed, memoryLimit));
            System.arraycopy(bytes, 0, memory, memorySize, bytes.length);
            memorySize = needed;
            pulled(bytes.length, null);
            return;
        }
        SpoolFile disk = file == null ? new SpoolFile(loop.platform(), options) : file;
        file = disk;
        Future<Integer> written = loop.offload(() -> disk.append(bytes));
        written.addListener(_ -> {
            if (closed) return;
            if (written.isSuccess()) justWritten = new Written(size, bytes);
            pulled(written.isSuccess() ? bytes.length : 0, written.cause());
            justWritten = null;
        });
    }

    private boolean fitsInMemory(long bytes) {
        boolean mayRefuse = memoryLimit < NEVER_SPILLS && bytes > Math.max(CHUNK_BYTES, memory.length);
        return bytes <= memoryLimit && !(mayRefuse && loop.memory().isTight());
    }

    private void grow(int capacity) {
        meter.hold(capacity - memory.length);
        memory = Arrays.copyOf(memory, capacity);
    }

    private void pulled(int bytes, @Nullable Throwable cause) {
        size += bytes;
        if (cause != null) failure = cause;
        pulling = false;
        wakeReaders();
        pullAhead();
    }

    private void pullAhead() {
        if (pullingAhead) return;
        pullingAhead = true;
        while (size < wanted && !pulling && !complete && failure == null) pull();
        pullingAhead = false;
    }

    private void wakeReaders() {
        List<Reader> readers = List.copyOf(waiting);
        waiting.clear();
        readers.forEach(Reader::serve);
        for (Expectation each : List.copyOf(expectations)) {
            if (size < each.size() && !complete && failure == null) continue;
            expectations.remove(each);
            if (failure == null || size >= each.size()) each.outcome().complete(size);
            else each.outcome().completeExceptionally(failure);
        }
    }

    private final class Reader implements Body {
        private final long start;
        private long position;
        private boolean onLoan;
        private @Nullable Receiver receiver;

        Reader(long start, boolean onLoan) {
            this.onLoan = onLoan;
            this.start = start;
            this.position = start;
        }

        Spool spool() {
            return Spool.this;
        }

        @Override
        public long length() {
            long total = complete ? size : source.length();
            return total < 0 ? UNKNOWN_LENGTH : total - start;
        }

        @Override
        public void read(Receiver receiver) {
            this.receiver = receiver;
            serve();
        }

        @Override
        public void close(@Nullable Throwable cause) {
            receiver = null;
            if (onLoan && --loans == 0 && closesAfterLoans) Spool.this.close(null);
            onLoan = false;
        }

        void serve() {
            if (receiver == null) return;
            if (failure != null && (closed || position == size)) {
                takeReceiver().onError(failure);
            } else if (position < memorySize) {
                deliver(Unpooled.wrappedBuffer(memory, (int) position, available(memorySize)));
            } else if (justWritten != null && justWritten.position() == position) {
                deliver(Unpooled.wrappedBuffer(justWritten.bytes()));
            } else if (position < size) {
                serveFromFile(position - memorySize, available(size));
            } else if (complete) {
                takeReceiver().onEnd(trailers);
            } else {
                waiting.add(this);
                pull();
            }
        }

        private void serveFromFile(long offset, int length) {
            SpoolFile disk = requireNonNull(file);
            Future<ByteBuf> chunk = loop.offload(() -> disk.read(offset, length));
            chunk.addListener(_ -> {
                if (receiver == null) return;
                if (chunk.isSuccess()) deliver(chunk.getNow());
                else takeReceiver().onError(chunk.cause());
            });
        }

        private int available(long limit) {
            return (int) Math.min(CHUNK_BYTES, limit - position);
        }

        private void deliver(ByteBuf chunk) {
            position += chunk.readableBytes();
            takeReceiver().onChunk(chunk);
        }

        private Receiver takeReceiver() {
            Receiver taken = requireNonNull(receiver);
            receiver = null;
            return taken;
        }
    }
}
