package d2o.ruby.stock;

import d2o.ruby.fiber.Waits;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import jnr.constants.platform.Errno;
import org.jruby.Ruby;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jruby.util.io.ChannelFD;
import org.jspecify.annotations.Nullable;

/**
 * Stands between JRuby's buffers and a non-blocking stream, and parks where that has nothing to give or no room. So
 * {@code gets}, {@code read} and the rest stay JRuby's own.
 */
final class ParkingChannel implements ByteChannel {
    /** The channels underneath copy all that they are offered, however little the kernel takes. */
    private static final int WRITE_SLICE = 128 * 1024;

    private static final long NEXT_WRITER_NANOS = 1_000_000;

    private final Ruby runtime;
    private final ManagedIo descriptor;
    private final ChannelFD fd;
    private final ReadableByteChannel in;
    private final WritableByteChannel out;
    private final AtomicBoolean writing = new AtomicBoolean();
    private volatile @Nullable Thread nonBlockingReader;
    private volatile @Nullable Thread nonBlockingWriter;
    private volatile @Nullable Interruption interruption;

    private record Interruption(Thread writer, RuntimeException cause) {}

    ParkingChannel(Ruby runtime, ManagedIo descriptor, ChannelFD fd) {
        this.runtime = runtime;
        this.descriptor = descriptor;
        this.fd = fd;
        this.in = fd.chRead;
        this.out = fd.chWrite;
    }

    ManagedIo descriptor() {
        return descriptor;
    }

    <T> T readingWithoutWait(Supplier<T> call) {
        nonBlockingReader = Thread.currentThread();
        try {
            return call.get();
        } finally {
            nonBlockingReader = null;
        }
    }

    <T> T writingWithoutWait(Supplier<T> call) {
        nonBlockingWriter = Thread.currentThread();
        try {
            return call.get();
        } finally {
            nonBlockingWriter = null;
        }
    }

    /** JRuby turns whatever a write throws into an errno, even a Timeout. This gives back the original. */
    RuntimeException causeOf(RaiseException failedWrite) {
        Interruption last = interruption;
        if (last == null || !isCurrent(last.writer())) return failedWrite;
        interruption = null;
        return last.cause();
    }

    @Override
    public int read(ByteBuffer buffer) throws IOException {
        int count;
        while ((count = in.read(buffer)) == 0 && buffer.hasRemaining() && !isCurrent(nonBlockingReader)) {
            descriptor.awaitInput(runtime.getCurrentContext(), IoReadiness.FOREVER);
        }
        return count;
    }

    @Override
    public int write(ByteBuffer buffer) throws IOException {
        if (isCurrent(nonBlockingWriter)) return writeSlice(buffer);
        try {
            return writeWhole(runtime.getCurrentContext(), buffer);
        } catch (RuntimeException e) {
            interruption = new Interruption(Thread.currentThread(), e);
            throw e;
        }
    }

    /** A write that has to wait is still never mixed with another. */
    private int writeWhole(ThreadContext context, ByteBuffer buffer) throws IOException {
        while (!writing.compareAndSet(false, true)) {
            Waits.parkAsStock(context, "another writer", () -> LockSupport.parkNanos(NEXT_WRITER_NANOS));
        }
        try {
            int length = buffer.remaining();
            while (buffer.hasRemaining()) {
                if (writeSlice(buffer) == 0) descriptor.awaitRoom(context, IoReadiness.FOREVER);
            }
            return length;
        } finally {
            writing.set(false);
        }
    }

    private int writeSlice(ByteBuffer buffer) throws IOException {
        try {
            int count = out.write(buffer.slice(buffer.position(), Math.min(buffer.remaining(), WRITE_SLICE)));
            buffer.position(buffer.position() + count);
            return count;
        } catch (IOException e) {
            // This is how a popen pipe says that it is full.
            if (Errno.EAGAIN.description().equals(e.getMessage())) return 0;
            throw e;
        }
    }

    private static boolean isCurrent(@Nullable Thread thread) {
        return Thread.currentThread().equals(thread);
    }

    @Override
    public boolean isOpen() {
        return fd.ch.isOpen();
    }

    @Override
    public void close() throws IOException {
        fd.ch.close();
    }
}
