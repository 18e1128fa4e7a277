package d2o.ruby.isolation;

import java.lang.invoke.VarHandle;
import org.jruby.runtime.Frame;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** {@code $~} and {@code $_}, as the fields of a frame. */
enum FrameVariable {
    LAST_MATCH,
    LAST_LINE;

    // The compiler makes plain field accesses only of handles that are static.
    private static final VarHandle MATCH = JRubyInternals.field(Frame.class, "backRef", IRubyObject.class);
    private static final VarHandle LINE = JRubyInternals.field(Frame.class, "lastLine", IRubyObject.class);

    @Nullable
    IRubyObject in(Frame frame) {
        return this == LAST_MATCH ? (IRubyObject) MATCH.getAcquire(frame) : (IRubyObject) LINE.getAcquire(frame);
    }

    boolean replace(Frame frame, @Nullable IRubyObject expected, IRubyObject value) {
        return this == LAST_MATCH
                ? MATCH.compareAndSet(frame, expected, value)
                : LINE.compareAndSet(frame, expected, value);
    }
}
