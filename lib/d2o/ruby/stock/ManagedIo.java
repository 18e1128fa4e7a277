package d2o.ruby.stock;

import java.nio.channels.DatagramChannel;
import java.util.function.Supplier;
import org.jruby.RubyIO;
import org.jruby.RubySymbol;
import org.jruby.exceptions.RaiseException;
import org.jruby.ext.socket.RubyBasicSocket;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.io.ChannelFD;
import org.jruby.util.io.OpenFile;
import org.jspecify.annotations.Nullable;

/**
 * A socket or pipe that Ruby uses. It is taken over at its first use and no sooner, because a pipe's end that only goes
 * to a child process must stay blocking.
 */
final class ManagedIo {
    private static final String KEY = "d2o.descriptor";
    private static final int STDERR = 2;

    private final OpenFile file;
    private final ChannelFD fd;
    private final String what;
    private final IoReadiness input;
    private final IoReadiness room;
    private final SharedSocketGuard socketGuard;

    /** Null for listeners and datagrams, whose calls need one wait and no more. */
    private final @Nullable ParkingChannel stream;

    private ManagedIo(ThreadContext context, RubyIO io, ChannelFD fd) {
        boolean socket = io instanceof RubyBasicSocket;
        boolean isStream = (fd.chRead != null || fd.chWrite != null) && !(fd.ch instanceof DatagramChannel);
        this.file = io.getOpenFile();
        this.fd = fd;
        this.what = socket ? "a socket" : "a pipe";
        this.input = IoReadiness.toRead(fd.realFileno);
        this.room = IoReadiness.toWrite(fd.realFileno);
        this.socketGuard = new SharedSocketGuard(socket, input::isReady);
        this.stream = isStream ? new ParkingChannel(context.runtime, this, fd) : null;
        if (isStream && fd.chRead != null) fd.chRead = stream;
        if (isStream && fd.chWrite != null) fd.chWrite = stream;
    }

    /** Null for files, the standard streams and whatever is closed: those are left to JRuby. */
    static @Nullable ManagedIo of(ThreadContext context, RubyIO io) {
        OpenFile file = io.getOpenFile();
        ChannelFD fd = file == null ? null : file.fd();
        if (fd == null || fd.chSelect == null || fd.realFileno <= STDERR || !IoReadiness.isAvailable()) return null;
        ManagedIo descriptor = ifInUse(io);
        if (descriptor == null) descriptor = takeOver(context, io, fd);
        if (descriptor.stream != null && (file.isBlocking() || fd.chSelect.isBlocking())) {
            file.setNonblock(context.runtime);
        }
        return descriptor;
    }

    static @Nullable ManagedIo ifInUse(RubyIO io) {
        return io.getInternalVariable(KEY) instanceof ManagedIo known
                        && known.fd.equals(io.getOpenFile().fd())
                ? known
                : null;
    }

    private static ManagedIo takeOver(ThreadContext context, RubyIO io, ChannelFD fd) {
        synchronized (fd) {
            // IO.for_fd makes a second IO on the same channel.
            Object channel = fd.chRead != null ? fd.chRead : fd.chWrite;
            ManagedIo descriptor = channel instanceof ParkingChannel taken ? taken.descriptor() : ifInUse(io);
            if (descriptor == null) descriptor = new ManagedIo(context, io, fd);
            io.setInternalVariable(KEY, descriptor);
            return descriptor;
        }
    }

    /** @param buffered whether a layer above, such as TLS, holds input that nobody has read */
    IRubyObject use(ThreadContext context, IoOperation use, boolean buffered, Supplier<IRubyObject> call) {
        return switch (use) {
            case READ -> read(context, true, call);
            case READ_NONBLOCK -> read(context, false, stream == null ? call : () -> stream.readingWithoutWait(call));
            case RECEIVE -> read(context, true, () -> onceReadable(context, call));
            case ACCEPT -> onceReadable(context, call);
            case WRITE -> write(context, true, buffered, call);
            case WRITE_NONBLOCK ->
                write(context, false, buffered, stream == null ? call : () -> stream.writingWithoutWait(call));
            case CLOSE, CLOSE_WRITE -> close(context, call);
        };
    }

    /** {@code IO#wait_readable}, which is the first half of a read. */
    boolean waitReadable(ThreadContext context, long nanos) {
        if (nanos <= 0) return hasBufferedInput() || input.isReady();
        SharedSocketGuard.Reading reading = socketGuard.startReading(context);
        boolean ready = false;
        try {
            ready = hasBufferedInput() || awaitInput(context, nanos);
            return ready;
        } finally {
            reading.end(ready ? SharedSocketGuard.Outcome.NOTHING_YET : SharedSocketGuard.Outcome.TIMED_OUT);
        }
    }

    boolean awaitInput(ThreadContext context, long nanos) {
        return await(context, input, nanos);
    }

    boolean awaitRoom(ThreadContext context, long nanos) {
        return await(context, room, nanos);
    }

    private boolean await(ThreadContext context, IoReadiness readiness, long nanos) {
        file.addBlockingThread(context.getThread());
        try {
            file.checkClosed();
            return readiness.await(context, what, nanos);
        } finally {
            file.removeBlockingThread(context.getThread());
        }
    }

    private boolean hasBufferedInput() {
        return file.READ_DATA_PENDING() || file.READ_CHAR_PENDING();
    }

    private IRubyObject onceReadable(ThreadContext context, Supplier<IRubyObject> call) {
        if (file.isReadable() && !hasBufferedInput()) awaitInput(context, IoReadiness.FOREVER);
        return call.get();
    }

    private IRubyObject read(ThreadContext context, boolean waits, Supplier<IRubyObject> call) {
        SharedSocketGuard.Reading reading = socketGuard.startReading(context);
        SharedSocketGuard.Outcome outcome = SharedSocketGuard.Outcome.ANSWERED;
        try {
            IRubyObject result = call.get();
            if (result instanceof RubySymbol) outcome = SharedSocketGuard.Outcome.NOTHING_YET;
            return result;
        } catch (RaiseException e) {
            outcome = waits ? SharedSocketGuard.Outcome.INTERRUPTED : SharedSocketGuard.Outcome.NOTHING_YET;
            throw e;
        } finally {
            reading.end(outcome);
        }
    }

    private IRubyObject write(ThreadContext context, boolean waits, boolean buffered, Supplier<IRubyObject> call) {
        socketGuard.beforeWrite(context, buffered || hasBufferedInput());
        try {
            return call.get();
        } catch (RaiseException e) {
            RuntimeException cause = stream == null ? e : stream.causeOf(e);
            if (waits && !cause.equals(e)) socketGuard.writeInterrupted(context);
            throw cause;
        }
    }

    /** The waiters must leave the poller first, as the next socket to open gets this one's number. */
    private IRubyObject close(ThreadContext context, Supplier<IRubyObject> call) {
        file.interruptBlockingThreads(context);
        file.waitForBlockingThreads(context);
        return call.get();
    }
}
