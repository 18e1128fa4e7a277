package d2o.ruby.stock;

import d2o.ruby.interop.BuiltInMethods;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jruby.RubyModule;
import org.jruby.internal.runtime.methods.DynamicMethod;
import org.jruby.internal.runtime.methods.IRMethodArgs;
import org.jruby.runtime.ArgumentDescriptor;
import org.jruby.runtime.Block;
import org.jruby.runtime.Helpers;
import org.jruby.runtime.Signature;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/**
 * Takes the place of a built-in method, with its owner, visibility and parameters, so that libraries can alias it or
 * prepend to it as if nothing had changed. Unlike a wrapper in Ruby it adds no frame, so {@code gets} still sets its
 * caller's {@code $_}, and {@code require_relative} still finds its caller's file.
 */
final class WrappedMethod extends DynamicMethod implements IRMethodArgs {
    /** A method's body, which no longer depends on the class or the name by which it is reached. */
    interface Call {
        IRubyObject call(ThreadContext context, IRubyObject self, IRubyObject[] args, Block block);
    }

    interface Around {
        IRubyObject call(ThreadContext context, IRubyObject self, IRubyObject[] args, Supplier<IRubyObject> original);
    }

    private final DynamicMethod original;
    private final ArgumentDescriptor[] parameters;
    private final Call body;

    WrappedMethod(RubyModule module, DynamicMethod original, ArgumentDescriptor[] parameters, Call body) {
        super(module, original.getVisibility(), original.getName());
        this.original = original;
        this.parameters = parameters;
        this.body = body;
    }

    /** Does nothing if the module only inherits the method. */
    static void wrap(ThreadContext context, RubyModule module, String name, Around around) {
        decorate(context, module, name, original -> (caller, self, args, block) -> {
            // This says whether the last argument is keywords, and any call that the wrapper makes resets it.
            int callInfo = caller.callInfo;
            return around.call(caller, self, args, () -> {
                caller.callInfo = callInfo;
                return original.call(caller, self, args, block);
            });
        });
    }

    /** Gives the method another block in place of its caller's. */
    static void wrapBlock(
            ThreadContext context, RubyModule module, String name, BiFunction<ThreadContext, Block, Block> wrapper) {
        decorate(
                context,
                module,
                name,
                original -> (caller, self, args, block) ->
                        original.call(caller, self, args, block.isGiven() ? wrapper.apply(caller, block) : block));
    }

    /** Wraps the built-in method, inside whatever libraries have put around it. */
    static void decorate(ThreadContext context, RubyModule module, String name, UnaryOperator<Call> decorator) {
        Map<String, DynamicMethod> methods = BuiltInMethods.definedBy(module);
        for (String place : BuiltInMethods.namesOf(methods, name)) decorateOutermost(context, module, place, decorator);
    }

    /** Wraps whatever has this name now. */
    static void decorateOutermost(
            ThreadContext context, RubyModule module, String name, UnaryOperator<Call> decorator) {
        DynamicMethod original = BuiltInMethods.definedBy(module).get(name);
        if (original == null || original.isUndefined()) return;
        Call body = decorator.apply((caller, self, args, block) ->
                original.call(caller, self, module.getMethodLocation(), name, args, block));
        ArgumentDescriptor[] parameters = Helpers.methodToArgumentDescriptors(context, original);
        module.addMethod(context, name, new WrappedMethod(module, original, parameters, body));
    }

    @Override
    public IRubyObject call(
            ThreadContext context, IRubyObject self, RubyModule type, String name, IRubyObject[] args, Block block) {
        return body.call(context, self, args, block);
    }

    @Override
    public Signature getSignature() {
        return original.getSignature();
    }

    @Override
    public ArgumentDescriptor[] getArgumentDescriptors() {
        return parameters;
    }

    @Override
    public DynamicMethod dup() {
        WrappedMethod copy = new WrappedMethod(getImplementationClass(), original, parameters, body);
        copy.setVisibility(getVisibility());
        return copy;
    }
}
