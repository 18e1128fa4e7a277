package d2o.ruby.isolation;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jruby.runtime.Constants;

/** JRuby's private fields. A version that lacks one stops d2o, as it could no longer keep requests apart. */
public final class JRubyInternals {
    private JRubyInternals() {}

    public static VarHandle field(Class<?> owner, String name, Class<?> type) {
        try {
            return MethodHandles.privateLookupIn(owner, MethodHandles.lookup()).findVarHandle(owner, name, type);
        } catch (ReflectiveOperationException e) {
            throw unsupported(e.toString());
        }
    }

    static IllegalStateException unsupported(String reason) {
        return new IllegalStateException(
                "cannot keep requests apart on JRuby %s: %s".formatted(Constants.VERSION, reason));
    }
}
