package d2o.loop;

import static java.lang.invoke.MethodType.methodType;
import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The two JDK internals that let an event loop carry virtual threads. They need {@link #FLAG}. */
public final class Carriers {
    public static final String FLAG = "--add-opens java.base/java.lang=ALL-UNNAMED";

    private record Internals(MethodHandle newBuilder, MethodHandle currentCarrier) {}

    private static final @Nullable Internals INTERNALS = open();

    private Carriers() {}

    public static boolean areAvailable() {
        return INTERNALS != null;
    }

    /** Builds virtual threads that {@code scheduler} runs, as it does every virtual thread that they start. */
    public static Thread.Builder scheduledBy(Executor scheduler) {
        try {
            return (Thread.Builder) requireNonNull(INTERNALS).newBuilder().invoke(scheduler);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    /** The platform thread under the current one. */
    public static Thread current() {
        try {
            return (Thread) requireNonNull(INTERNALS).currentCarrier().invokeExact();
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    private static @Nullable Internals open() {
        try {
            MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(Thread.class, MethodHandles.lookup());
            Class<?> builder = Class.forName("java.lang.ThreadBuilders$VirtualThreadBuilder");
            return new Internals(
                    lookup.findConstructor(builder, methodType(void.class, Executor.class)),
                    lookup.findStatic(Thread.class, "currentCarrierThread", methodType(Thread.class)));
        } catch (ReflectiveOperationException _) {
            return null;
        }
    }
}
