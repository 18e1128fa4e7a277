package d2o.cli.process;

import d2o.os.Libc;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The signals that we act on. A shutdown hook could neither tell them apart nor choose the exit code. The JDK's only
 * other means is {@code sun.misc.Signal}, used by reflection because javac's warning about it cannot be suppressed.
 */
enum Signal {
    HUP,
    INT,
    TERM;

    private static final int HUP_NUMBER = 1;
    private static final Map<Signal, Object> ORIGINAL = new ConcurrentHashMap<>();

    /** Runs {@code action} on a thread of its own each time that the signal arrives. */
    void trap(Runnable action) {
        if (!install(handlerFor(action)).toString().equals("SIG_IGN") || this != HUP) return;
        // Under nohup the signal starts out ignored, and the JVM then declines to handle it.
        try {
            Libc.pointer("signal", 0, HUP_NUMBER, MemorySegment.NULL);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        install(handlerFor(action));
    }

    /** After the first time, the signal does what it did before any such trap. */
    void trapOnce(Runnable action) {
        ORIGINAL.putIfAbsent(this, install(handlerFor(() -> {
            Object original = ORIGINAL.get(this);
            if (original != null) install(original);
            action.run();
        })));
    }

    /** Returns the handler that was replaced. */
    private Object install(Object handler) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            return signal.getMethod("handle", signal, Class.forName("sun.misc.SignalHandler"))
                    .invoke(null, signal.getConstructor(String.class).newInstance(name()), handler);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot handle SIG" + this, e);
        }
    }

    private Object handlerFor(Runnable action) {
        try {
            var run = MethodHandles.publicLookup()
                    .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                    .bindTo(action);
            return MethodHandleProxies.asInterfaceInstance(
                    Class.forName("sun.misc.SignalHandler"), MethodHandles.dropArguments(run, 0, Object.class));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot handle SIG" + this, e);
        }
    }
}
