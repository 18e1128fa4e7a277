package d2o.log;

import static java.lang.invoke.MethodType.methodType;

import d2o.core.Exchange;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Instant;
import java.util.List;

/** Writes a piece of an access log's line: some fixed text, or the value of a specifier. */
@FunctionalInterface
interface LinePart {
    void addTo(LineBuffer line, Exchange exchange, Instant began);

    /**
     * All of {@code parts} in turn; there must be at least one. The JVM compiles a chain of method handles into one
     * routine for just these parts, which takes half the time of a loop over them.
     */
    static LinePart sequence(List<LinePart> parts) {
        MethodHandle chain = chain(parts);
        return (line, exchange, began) -> {
            try {
                chain.invokeExact(line, exchange, began);
            } catch (RuntimeException | Error e) {
                throw e;
            } catch (Throwable e) {
                throw new UndeclaredThrowableException(e);
            }
        };
    }

    /** By halves, so that a long format does not nest deeply. */
    private static MethodHandle chain(List<LinePart> parts) {
        if (parts.size() == 1) return handleOf(parts.getFirst());
        int half = parts.size() / 2;
        MethodHandle first = chain(parts.subList(0, half));
        return MethodHandles.foldArguments(chain(parts.subList(half, parts.size())), first);
    }

    private static MethodHandle handleOf(LinePart part) {
        try {
            var type = methodType(void.class, LineBuffer.class, Exchange.class, Instant.class);
            return MethodHandles.lookup()
                    .findVirtual(LinePart.class, "addTo", type)
                    .bindTo(part);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("addTo has changed", e);
        }
    }
}
