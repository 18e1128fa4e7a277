package d2o.ruby.stock;

import static org.jruby.api.Error.argumentError;

import d2o.ruby.interop.BuiltInMethods;
import java.util.function.UnaryOperator;
import org.jruby.RubyClass;
import org.jruby.RubyModule;
import org.jruby.anno.JRubyMethod;
import org.jruby.internal.runtime.methods.DynamicMethod;
import org.jruby.runtime.ArgumentDescriptor;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.runtime.callsite.CacheEntry;

/**
 * How d2o's Ruby changes a core method. A patch is a module that is written as for {@code prepend}, but is never
 * prepended: a library that later aliased the method would get the patch, whose {@code super} would call the library's
 * version again, for ever. So each method is replaced where it is, and {@code super} calls what was there before.
 *
 * <p>A patch passes keywords on with {@code **}. JRuby's {@code super} turns those of {@code ruby2_keywords} into a Hash.
 */
public final class Patches {
    private Patches() {}

    /** {@code patch(target, patch)}: puts the patch directly around the built-in methods. */
    @JRubyMethod(meta = true)
    public static IRubyObject patch(ThreadContext context, IRubyObject self, IRubyObject target, IRubyObject patch) {
        for (String name : BuiltInMethods.definedBy((RubyModule) patch).keySet()) {
            WrappedMethod.decorate(context, (RubyModule) target, name, decorator(context, target, patch, name));
        }
        return context.nil;
    }

    /** {@code patch_outermost(target, patch)}: puts it around what libraries have added so far, too. */
    @JRubyMethod(name = "patch_outermost", meta = true)
    public static IRubyObject patchOutermost(
            ThreadContext context, IRubyObject self, IRubyObject target, IRubyObject patch) {
        for (String name : BuiltInMethods.definedBy((RubyModule) patch).keySet()) {
            WrappedMethod.decorateOutermost(
                    context, (RubyModule) target, name, decorator(context, target, patch, name));
        }
        return context.nil;
    }

    /** JRuby resolves {@code super} from the class that a method is called with, so a class without instances will do. */
    private static UnaryOperator<WrappedMethod.Call> decorator(
            ThreadContext context, IRubyObject target, IRubyObject patch, String name) {
        DynamicMethod current = BuiltInMethods.definedBy((RubyModule) target).get(name);
        if (current == null) throw argumentError(context, target.inspect(context) + " does not define " + name);
        return original -> {
            RubyClass base = RubyClass.newClass(context, context.runtime.getBasicObject(), null);
            context.runtime.getBasicObject().removeSubclass(base);
            base.addMethod(context, name, new WrappedMethod(base, current, ArgumentDescriptor.EMPTY_ARRAY, original));
            RubyClass patched = RubyClass.newClass(context, base, null);
            patched.includeModule(context, patch);
            CacheEntry entry = patched.searchWithCache(name);
            return (caller, self, args, block) ->
                    entry.method.call(caller, self, entry.sourceModule, name, args, block);
        };
    }
}
