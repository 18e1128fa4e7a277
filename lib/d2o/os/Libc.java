package d2o.os;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Calls into the C library, for what Java has no API for. Each call is linked anew, so this suits rare calls only.
 * Arguments are {@code Integer}, {@code Long} or {@code MemorySegment}.
 */
public final class Libc {
    private static final int MAX_MESSAGE_BYTES = 1024;

    private Libc() {}

    /** For a function that returns an {@code int}, and -1 with {@code errno} when it fails. */
    public static int call(String function, Object... arguments) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            List<Object> all = new ArrayList<>(List.of(state));
            all.addAll(List.of(arguments));
            int result =
                    (int) invoke(link(function, JAVA_INT, arguments, Linker.Option.captureCallState("errno")), all);
            if (result != -1) return result;
            long errno = Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));
            throw new IOException(pointer("strerror", MAX_MESSAGE_BYTES, state.get(JAVA_INT, errno))
                    .getString(0));
        }
    }

    /** For a function that returns a pointer to at most {@code bytes}. The address of the result may be 0. */
    public static MemorySegment pointer(String function, long bytes, Object... arguments) throws IOException {
        return ((MemorySegment) invoke(link(function, ADDRESS, arguments), List.of(arguments))).reinterpret(bytes);
    }

    private static MethodHandle link(String function, MemoryLayout result, Object[] arguments, Linker.Option... options)
            throws IOException {
        Linker linker = Linker.nativeLinker();
        MemorySegment symbol = linker.defaultLookup()
                .find(function)
                .orElseThrow(() -> new IOException("this system has no " + function));
        MemoryLayout[] parameters = Arrays.stream(arguments).map(Libc::layout).toArray(MemoryLayout[]::new);
        return linker.downcallHandle(symbol, FunctionDescriptor.of(result, parameters), options);
    }

    private static MemoryLayout layout(Object argument) {
        return switch (argument) {
            case Integer _ -> JAVA_INT;
            case Long _ -> JAVA_LONG;
            default -> ADDRESS;
        };
    }

    private static Object invoke(MethodHandle function, List<Object> arguments) {
        try {
            return function.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new LinkageError("a call into the C library failed", e);
        }
    }
}
