package d2o.ruby.stock;

import d2o.ruby.fiber.OffloadPool;
import d2o.ruby.interop.PerRuntime;
import java.util.List;
import java.util.function.Supplier;
import org.jruby.Ruby;
import org.jruby.RubyModule;
import org.jruby.RubyString;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.runtime.load.Library;

/**
 * What {@code stock.rb} loads into each runtime. It holds the threads for calls that cannot but block: a pool for each
 * kind, so that a dead name server delays neither a {@code require} nor {@code H2O.offload}.
 */
public final class StockLibrary implements Library {
    private static final PerRuntime<StockLibrary> LIBRARY = new PerRuntime<>(StockLibrary.class);

    final OffloadPool lookUps = new OffloadPool("d2o-look-up", 16);
    final OffloadPool unixConnects = new OffloadPool("d2o-connect", 16);
    private final OffloadPool requires = new OffloadPool("d2o-require", 4);

    static StockLibrary of(ThreadContext context) {
        return LIBRARY.get(context);
    }

    @Override
    public void load(Ruby runtime, boolean wrap) {
        IoReadiness.startPoller();
        ThreadContext context = runtime.getCurrentContext();
        LIBRARY.set(runtime, this);
        runtime.pushExitFunction(_ -> {
            List.of(lookUps, unixConnects, requires).forEach(OffloadPool::close);
            return 0;
        });
        runtime.getClassFromPath("H2O::Native")
                .defineMethods(context, StockMethods.class, Patches.class, JsonBounds.class, Hmacs.class);
        Locks.define(context);
        BindingCapture.define(context);
        LongNumbers.define(context);
        RubyModule kernel = runtime.getKernel();
        WrappedMethod.wrap(context, kernel, "require_relative", this::requireRelative);
        WrappedMethod.wrap(context, kernel.singletonClass(context), "require_relative", this::requireRelative);
    }

    /**
     * A first {@code require} runs on its own Fiber, but off the loop. On another Ruby thread it would deadlock with
     * the locks that the Fiber holds, an autoload's among them.
     */
    IRubyObject require(ThreadContext context, String feature, Supplier<IRubyObject> loading) {
        return context.runtime.getLoadService().featureAlreadyLoaded(feature)
                ? loading.get()
                : requires.carry(context, "require", loading);
    }

    private IRubyObject requireRelative(
            ThreadContext context, IRubyObject self, IRubyObject[] args, Supplier<IRubyObject> original) {
        String caller = context.getCurrentStaticScope().getFile();
        if (caller == null || args.length != 1 || !(args[0] instanceof RubyString path)) return original.get();
        IRubyObject file = context.runtime.getFile();
        IRubyObject folder = file.callMethod(context, "dirname", context.runtime.newString(caller));
        IRubyObject feature = file.callMethod(context, "expand_path", new IRubyObject[] {path, folder});
        return require(context, feature.asJavaString(), original);
    }
}
