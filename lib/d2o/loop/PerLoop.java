package d2o.loop;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/** A value for each event loop, made on that loop at first use. Pools and caches kept this way need no locks. */
public final class PerLoop<T> {
    private final Function<Loop, T> factory;
    private final Map<Loop, T> values = new ConcurrentHashMap<>();

    public PerLoop(Function<Loop, T> factory) {
        this.factory = factory;
    }

    public T get(Loop loop) {
        assert loop.isCurrent();
        T value = values.get(loop);
        if (value == null) {
            value = factory.apply(loop);
            values.put(loop, value);
        }
        return value;
    }

    /** Runs {@code action} on each value whose loop still runs, on that loop, and waits for it. Never call this on a loop. */
    public void forEach(Consumer<T> action) {
        values.forEach((loop, value) -> {
            if (!loop.isStuck() && !loop.eventLoop().isShuttingDown())
                loop.eventLoop().submit(() -> action.accept(value)).syncUninterruptibly();
        });
    }
}
