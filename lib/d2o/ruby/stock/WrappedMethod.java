package d2o.ruby.stock;

import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jruby.RubyModule;
import org.jruby.internal.runtime.methods.DynamicMethod;
import org.jruby.runtime.Block;
import org.jruby.runtime.Signature;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/**
 * Runs code around a built-in method. Unlike a wrapper in Ruby it adds no frame, so {@code gets} still sets its
 * caller's {@code $_}, and {@code require_relative} still finds its caller's file.
 */
final class WrappedMethod extends DynamicMethod {
    interface Around {
        IRubyObject call(ThreadContext context, IRubyObject self, IRubyObject[] args, Supplier<IRubyObject> original);
    }

    private final DynamicMethod original;
    private final Around around;
    private final BiFunction<ThreadContext, Block, Block> blockWrapper;

    private WrappedMethod(
            RubyModule module,
            DynamicMethod original,
            Around around,
            BiFunction<ThreadContext, Block, Block> blockWrapper) {
        super(module, original.getVisibility(), original.getName());
        this.original = original;
        this.around = around;
        this.blockWrapper = blockWrapper;
    }

    /** Does nothing if the module only inherits the method. */
    static void wrap(ThreadContext context, RubyModule module, String name, Around around) {
        wrap(context, module, name, around, (_, block) -> block);
    }

    /** Gives the method another block in place of its caller's. */
    static void wrapBlock(
            ThreadContext context, RubyModule module, String name, BiFunction<ThreadContext, Block, Block> wrapper) {
        wrap(context, module, name, (_, _, _, original) -> original.get(), wrapper);
    }

    private static void wrap(
            ThreadContext context,
            RubyModule module,
            String name,
            Around around,
            BiFunction<ThreadContext, Block, Block> blockWrapper) {
        DynamicMethod original = module.getMethodLocation().getMethods().get(name);
        if (original == null || original.isUndefined()) return;
        module.addMethod(context, name, new WrappedMethod(module, original, around, blockWrapper));
    }

    @Override
    public IRubyObject call(
            ThreadContext context, IRubyObject self, RubyModule type, String name, IRubyObject[] args, Block block) {
        Block given = block.isGiven() ? blockWrapper.apply(context, block) : block;
        return around.call(context, self, args, () -> original.call(context, self, type, name, args, given));
    }

    @Override
    public Signature getSignature() {
        return original.getSignature();
    }

    @Override
    public DynamicMethod dup() {
        WrappedMethod copy = new WrappedMethod(getImplementationClass(), original, around, blockWrapper);
        copy.setVisibility(getVisibility());
        return copy;
    }
}
