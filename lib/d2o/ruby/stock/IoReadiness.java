package d2o.ruby.stock;

import static java.lang.invoke.MethodType.methodType;
import static java.util.Objects.requireNonNull;

import d2o.ruby.fiber.Waits;
import java.io.FileDescriptor;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * Waits until a descriptor can be read, or written. JRuby opens a selector for each such wait, and blocks the thread on
 * descriptors that the JDK did not open. The poller behind virtual threads takes any descriptor and needs no more.
 */
final class IoReadiness {
    static final long FOREVER = Long.MAX_VALUE;

    private static final String POLLER = "sun.nio.ch.Poller";
    private static final int POLLIN = 1;
    private static final int POLLOUT = 4;
    private static final long SECOND_WAITER_NANOS = 5_000_000;

    private record Internals(MethodHandle newDescriptor, MethodHandle pollNow, MethodHandle park) {}

    private static final @Nullable Internals INTERNALS = open();

    private final int fileno;
    private final int event;

    /** The poller has room for one waiter. Any other looks again from time to time. */
    private final AtomicBoolean registered = new AtomicBoolean();

    private IoReadiness(int fileno, int event) {
        this.fileno = fileno;
        this.event = event;
    }

    /** False without the {@code --add-opens} flags, without which JRuby knows no descriptors either. */
    static boolean isAvailable() {
        return INTERNALS != null;
    }

    /**
     * Call this on a platform thread before any Fiber runs. The poller's own virtual threads get the scheduler of
     * whoever first needs them, and on an event loop they would stall and end with it.
     */
    static void startPoller() {
        try {
            Class.forName(POLLER);
        } catch (ClassNotFoundException _) {
            // Then isAvailable is false.
        }
    }

    static IoReadiness toRead(int fileno) {
        return new IoReadiness(fileno, POLLIN);
    }

    static IoReadiness toWrite(int fileno) {
        return new IoReadiness(fileno, POLLOUT);
    }

    /** Also true after an error or a hang-up, which the next call on the descriptor reports. */
    boolean isReady() {
        Internals internals = requireNonNull(INTERNALS);
        try {
            var descriptor = (FileDescriptor) internals.newDescriptor().invokeExact(fileno);
            return (int) internals.pollNow().invokeExact(descriptor, event) != 0;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    /** Returns false if the time ran out. */
    boolean await(ThreadContext context, String what, long nanos) {
        long start = System.nanoTime();
        while (!isReady()) {
            long left = nanos == FOREVER ? FOREVER : nanos - (System.nanoTime() - start);
            if (left <= 0) return false;
            Waits.parkAsStock(context, what, () -> park(left));
        }
        return true;
    }

    private void park(long nanos) {
        if (!registered.compareAndSet(false, true)) {
            LockSupport.parkNanos(Math.min(nanos, SECOND_WAITER_NANOS));
            return;
        }
        try {
            BooleanSupplier isOpen = () -> true;
            requireNonNull(INTERNALS).park().invokeExact(fileno, event, nanos == FOREVER ? 0 : nanos, isOpen);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        } finally {
            registered.set(false);
        }
    }

    private static @Nullable Internals open() {
        try {
            Class<?> poller = Class.forName(POLLER);
            Class<?> net = Class.forName("sun.nio.ch.Net");
            var nio = MethodHandles.privateLookupIn(poller, MethodHandles.lookup());
            var io = MethodHandles.privateLookupIn(FileDescriptor.class, MethodHandles.lookup());
            return new Internals(
                    io.findConstructor(FileDescriptor.class, methodType(void.class, int.class)),
                    nio.findStatic(net, "pollNow", methodType(int.class, FileDescriptor.class, int.class)),
                    nio.findStatic(
                            poller,
                            "poll",
                            methodType(void.class, int.class, int.class, long.class, BooleanSupplier.class)));
        } catch (ReflectiveOperationException _) {
            return null;
        }
    }
}
