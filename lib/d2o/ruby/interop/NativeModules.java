package d2o.ruby.interop;

import org.jruby.Ruby;
import org.jruby.RubyModule;
import org.jruby.runtime.ThreadContext;

/** {@code H2O::Native} holds the Java halves of d2o's own Ruby. */
public final class NativeModules {
    private NativeModules() {}

    /** Defines a module under it, with the {@code @JRubyMethod}s of {@code methods}. */
    public static RubyModule define(Ruby runtime, String name, Class<?> methods) {
        ThreadContext context = runtime.getCurrentContext();
        return runtime.getClassFromPath("H2O::Native")
                .defineModuleUnder(context, name)
                .defineMethods(context, methods);
    }
}
