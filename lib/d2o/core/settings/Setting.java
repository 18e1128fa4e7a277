package d2o.core.settings;

import java.util.concurrent.atomic.AtomicInteger;

/** The key of one configured value. A feature declares it as a constant beside the directive that sets it. */
public final class Setting<T> {
    private static final AtomicInteger SLOTS = new AtomicInteger();

    private final int slot = SLOTS.getAndIncrement();
    private final T defaultValue;

    private Setting(T defaultValue) {
        this.defaultValue = defaultValue;
    }

    /** Values must be immutable: all loops read them. */
    public static <T> Setting<T> withDefault(T defaultValue) {
        return new Setting<>(defaultValue);
    }

    public T defaultValue() {
        return defaultValue;
    }

    int slot() {
        return slot;
    }
}
