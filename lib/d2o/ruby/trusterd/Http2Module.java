package d2o.ruby.trusterd;

import static org.jruby.api.Error.runtimeError;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.config.ConfigError;
import d2o.ruby.interop.PerRuntime;
import java.util.List;
import java.util.function.Supplier;
import org.jruby.Ruby;
import org.jruby.RubyClass;
import org.jruby.RubyModule;
import org.jruby.RubyObject;
import org.jruby.api.Define;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/**
 * The {@code HTTP2} module of one runtime.
 *
 * @param replica null in the program's own runtime
 */
record Http2Module(
        ProgramSession session, Client client, @Nullable WorkerReplica replica) {
    private static final PerRuntime<Http2Module> MODULE = new PerRuntime<>(Http2Module.class);

    static Http2Module of(ThreadContext context) {
        return MODULE.get(context);
    }

    /** Returns the context of the calling thread. */
    ThreadContext defineIn(Ruby runtime) {
        ThreadContext context = runtime.getCurrentContext();
        MODULE.set(runtime, this);
        RubyModule http2 = Define.defineModule(context, "HTTP2");
        http2.defineModuleUnder(context, "Native")
                .defineMethods(context, NativeMethods.class)
                .defineMethods(context, ClientRequest.class);
        RubyClass server = http2.defineClassUnder(context, "Server", runtime.getObject(), ServerObject::new);
        for (Class<?> methods :
                List.of(ServerObject.class, RequestMethods.class, ResponseMethods.class, UpstreamMethods.class)) {
            server.defineMethods(context, methods);
        }
        server.defineClassUnder(context, "HeadersIn", runtime.getObject(), RubyObject::new)
                .defineMethods(context, HeaderMethods.In.class);
        server.defineClassUnder(context, "HeadersOut", runtime.getObject(), RubyObject::new)
                .defineMethods(context, HeaderMethods.Out.class);
        runtime.getLoadService().require("d2o/trusterd");
        return context;
    }

    static ClientOptions clientOptions(ThreadContext context, @Nullable String caFile, boolean verifies) {
        return configuring(context, () -> of(context).session.clientOptions(caFile, verifies));
    }

    /** The absolute name of a file, as Ruby would find it; null for nil. */
    static @Nullable String fileName(ThreadContext context, IRubyObject name) {
        if (name.isNil()) return null;
        return context.runtime
                .getFile()
                .callMethod(context, "absolute_path", name)
                .asString()
                .decodeString();
    }

    /** Runs {@code work}, and raises a fault of the config as a {@code RuntimeError}. */
    static <T> T configuring(ThreadContext context, Supplier<T> work) {
        try {
            return work.get();
        } catch (ConfigError e) {
            throw runtimeError(context, e.summary());
        }
    }
}
