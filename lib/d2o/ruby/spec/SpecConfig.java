package d2o.ruby.spec;

import static org.jruby.api.Error.runtimeError;

import d2o.config.ConfigError;
import d2o.core.Handler;
import d2o.loop.Platform;
import d2o.ruby.fiber.FiberPool;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.jruby.RubyClass;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ObjectAllocator;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code H2O::Native::SpecConfig}: what {@code load_config} gives a spec. */
@SuppressWarnings("serial")
public final class SpecConfig extends RubyObject {
    private static final String DIALECT = "d2o.dialect";

    final LoadedConfig config;

    private SpecConfig(RubyClass type, LoadedConfig config) {
        super(type.getRuntime(), type);
        this.config = config;
    }

    public static void define(ThreadContext context, LoadedConfig.Dialect dialect) {
        context.runtime
                .getClassFromPath("H2O::Native")
                .defineClassUnder(
                        context, "SpecConfig", context.runtime.getObject(), ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                .defineMethods(context, SpecConfig.class)
                .setInternalVariable(DIALECT, dialect);
    }

    /** @param backends the Rack app that answers in place of every backend */
    @JRubyMethod(meta = true)
    public static IRubyObject load(
            ThreadContext context, IRubyObject type, IRubyObject path, IRubyObject env, IRubyObject backends) {
        var dialect = (LoadedConfig.Dialect) type.getInternalVariables().getInternalVariable(DIALECT);
        FiberPool fibers = FiberPool.of(context);
        Platform platform = fibers.home().platform();
        Handler stubs = SpecRequest.handlerOf(context, backends);
        Path file = Path.of(path.toString());
        Map<String, String> environment = new HashMap<>();
        env.convertToHash()
                .visitAll(context, (_, _, name, value, _) -> environment.put(name.toString(), value.toString()));
        try {
            return fibers.offload()
                    .run(
                            context,
                            "the loading of a config",
                            _ -> new SpecConfig(
                                    (RubyClass) type, new LoadedConfig(file, environment, dialect, platform, stubs)));
        } catch (ConfigError e) {
            throw runtimeError(context, e.report());
        }
    }

    @JRubyMethod
    public IRubyObject close(ThreadContext context) {
        return FiberPool.of(context).offload().run(context, "the closing of a config", inner -> {
            config.close();
            return inner.nil;
        });
    }
}
