package d2o.core.settings;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The values in force at one level of a config. Immutable. */
public final class Settings {
    public static final Settings DEFAULTS = new Settings(new Object[0]);

    /** By the slot of their setting, since each request reads several. */
    private final @Nullable Object[] values;

    private Settings(@Nullable Object[] values) {
        this.values = values;
    }

    @SuppressWarnings("unchecked") // with() pairs each key with a value of its type.
    public <T> T get(Setting<T> setting) {
        Object value = at(setting.slot());
        return value == null ? setting.defaultValue() : (T) value;
    }

    public boolean isSet(Setting<?> setting) {
        return at(setting.slot()) != null;
    }

    public <T> Settings with(Setting<T> setting, T value) {
        @Nullable Object[] changed = Arrays.copyOf(values, Math.max(values.length, setting.slot() + 1));
        changed[setting.slot()] = value;
        return new Settings(changed);
    }

    /** These values, with those of {@code inner} on top. */
    public Settings overriddenBy(Settings inner) {
        @Nullable Object[] merged = new Object[Math.max(values.length, inner.values.length)];
        Arrays.setAll(merged, slot -> inner.at(slot) == null ? at(slot) : inner.at(slot));
        return new Settings(merged);
    }

    private @Nullable Object at(int slot) {
        return slot < values.length ? values[slot] : null;
    }
}
