package d2o.core.trace;

import d2o.core.settings.Setting;
import d2o.loop.Loop;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Starts traces for work that belongs to no request. */
public interface Tracer {
    /** Empty unless the config has {@code tracing}. */
    Setting<Optional<Tracer>> SETTING = Setting.withDefault(Optional.empty());

    /** Call it on {@code loop}. Null while a config is only being checked. */
    @Nullable
    Span startTrace(Loop loop, String name, long began);
}
