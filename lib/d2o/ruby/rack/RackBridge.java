package d2o.ruby.rack;

import static java.util.Objects.requireNonNull;
import static org.jruby.api.Convert.asBoolean;

import d2o.client.ClientOptions;
import d2o.http.Target;
import d2o.ruby.body.Backpressure;
import d2o.ruby.body.HijackedIo;
import d2o.ruby.interop.RubyStrings;
import java.util.concurrent.atomic.AtomicInteger;
import org.jruby.RubyClass;
import org.jruby.RubyHash;
import org.jruby.RubyModule;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Define;
import org.jruby.runtime.ObjectAllocator;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** The Rack side of one runtime: its Ruby classes, and the options of {@code http_request}. */
public final class RackBridge {
    private static final String KEY = "d2o.rack";

    public final ClientOptions clientOptions;
    final RubyClass inputClass;
    final RubyClass errorsClass;
    final RubyClass earlyHintsClass;
    final RubyClass httpRequestClass;
    final RubyClass httpStreamClass;
    final RubyClass appRequestClass;
    final RubyClass appStreamClass;
    final RubyClass webSocketClass;
    final RubyClass hijackedIoClass;
    final EnvEntries envEntries;
    /** The Fibers that are waiting for a client to send its body. */
    final AtomicInteger onUploads = new AtomicInteger();

    private final int maxOnUploads;
    private final RackDialect dialect;
    private final RubyModule rubyHalf;

    /** Defines the classes, and loads {@code ruby/d2o/rack.rb} on top of them. */
    public RackBridge(ThreadContext context, RackDialect dialect, ClientOptions clientOptions, int maxFibers) {
        this.maxOnUploads = Math.ceilDiv(maxFibers, 4);
        this.dialect = dialect;
        this.clientOptions = clientOptions;
        RubyModule h2o = Define.defineModule(context, "H2O").defineMethods(context, RackBridge.class);
        inputClass = define(context, h2o, "RackInput", RackInput.class);
        errorsClass = define(context, h2o, "ErrorStream", RackErrors.class);
        earlyHintsClass = define(context, h2o, "EarlyHints", EarlyHints.class);
        httpRequestClass = define(context, h2o, "HttpRequest", PendingRequest.class);
        httpStreamClass = define(context, h2o, "HttpInputStream", ResponseStream.class);
        appRequestClass = define(context, h2o, "AppRequest", PendingRequest.class);
        appStreamClass = define(context, h2o, "AppInputStream", ResponseStream.class);
        rubyHalf = h2o.defineModuleUnder(context, "Native")
                .defineMethods(context, AppRequest.class)
                .defineMethods(context, Backpressure.Methods.class);
        webSocketClass = define(context, rubyHalf, "WebSocketPeer", WebSocketPeer.class);
        hijackedIoClass = HijackedIo.define(context);
        context.runtime.getKernel().defineMethods(context, HttpRequests.class);
        context.runtime.getObject().setInternalVariable(KEY, this);
        context.runtime.getLoadService().require("d2o/rack");
        envEntries = new EnvEntries(context.runtime, dialect);
        refreshEnv(context);
    }

    public RackDialect dialect() {
        return dialect;
    }

    /** Call it when a script has loaded, as env says more once Rack is there. */
    public void refreshEnv(ThreadContext context) {
        IRubyObject shared = asBoolean(context, dialect == RackDialect.RACK);
        envEntries.addConstants(
                context, rubyHalf.callMethod(context, "constant_env", shared).convertToHash());
    }

    /** From then on an upload gets its Fiber only when it has arrived, so that slow ones cannot take them all. */
    boolean hasManyFibersOnUploads() {
        return onUploads.get() >= maxOnUploads;
    }

    public static RackBridge of(ThreadContext context) {
        return (RackBridge) requireNonNull(context.runtime.getObject().getInternalVariable(KEY));
    }

    /** {@code H2O.normalize_path}: a raw path as {@code file.dir} resolves it, which is what access rules must see. */
    @JRubyMethod(name = "normalize_path", meta = true)
    public static IRubyObject normalizePath(ThreadContext context, IRubyObject self, IRubyObject raw) {
        String path = RubyStrings.octets(raw);
        if (path.isEmpty()) return RubyStrings.text(context.runtime, path);
        return RubyStrings.text(
                context.runtime,
                Target.mergeSlashes(Target.of(path.replace("?", "%3F")).path()));
    }

    /** The length of a chunked upload is known only at its end, so it is found out when a script asks. */
    void measureLengthOnDemand(ThreadContext context, RubyHash env) {
        rubyHalf.callMethod(context, "measure_length_on_demand", env);
    }

    private static RubyClass define(ThreadContext context, RubyModule h2o, String name, Class<?> methods) {
        return h2o.defineClassUnder(
                        context, name, context.runtime.getObject(), ObjectAllocator.NOT_ALLOCATABLE_ALLOCATOR)
                .defineMethods(context, methods);
    }
}
