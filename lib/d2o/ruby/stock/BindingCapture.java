package d2o.ruby.stock;

import java.util.function.Supplier;
import org.jruby.RubyBinding;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/**
 * JRuby takes the {@code self} of a binding from the frame, which all calls of a block share and {@code instance_eval}
 * overwrites. A template that is rendered with {@code binding} after a wait would show another request's object.
 */
final class BindingCapture {
    private BindingCapture() {}

    static void define(ThreadContext context) {
        WrappedMethod.wrap(context, context.runtime.getKernel(), "binding", BindingCapture::withCallersSelf);
    }

    /** The method is private, so its receiver is the caller's {@code self}. */
    private static IRubyObject withCallersSelf(
            ThreadContext context, IRubyObject self, IRubyObject[] args, Supplier<IRubyObject> original) {
        RubyBinding binding = (RubyBinding) original.get();
        if (context.getCurrentStaticScope().isBlockScope()) binding.getBinding().setSelf(self);
        return binding;
    }
}
