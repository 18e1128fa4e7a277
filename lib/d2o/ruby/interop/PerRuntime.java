package d2o.ruby.interop;

import static java.util.Objects.requireNonNull;

import org.jruby.Ruby;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** A Java object that each runtime has one of, for its Ruby methods to find. Scripts cannot see it. */
public final class PerRuntime<T> {
    private final Class<T> type;

    public PerRuntime(Class<T> type) {
        this.type = type;
    }

    public void set(Ruby runtime, T value) {
        runtime.getObject().setInternalVariable(type.getName(), value);
    }

    public T get(ThreadContext context) {
        return requireNonNull(find(context));
    }

    /** Null in a runtime that has been given none. */
    public @Nullable T find(ThreadContext context) {
        return type.cast(context.runtime.getObject().getInternalVariable(type.getName()));
    }
}
