package d2o.ruby.trusterd;

import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.toInt;
import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.runtimeError;

import d2o.config.Node;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.Job;
import d2o.ruby.runtime.RubyProgram;
import d2o.ruby.trusterd.config.Callbacks;
import d2o.ruby.trusterd.config.ConfigNodes;
import d2o.ruby.trusterd.config.ServerOptions;
import java.util.function.BiFunction;
import org.jruby.Ruby;
import org.jruby.RubyClass;
import org.jruby.RubyObject;
import org.jruby.RubyProc;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.Visibility;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code HTTP2::Server}: the methods that concern the server as a whole. */
@SuppressWarnings("serial")
public final class ServerObject extends RubyObject {
    private WorkerContext workerContext;

    ServerObject(Ruby runtime, RubyClass type) {
        super(runtime, type);
        this.workerContext = new WorkerContext(FiberPool.of(runtime.getCurrentContext()), this);
    }

    /** A script runs in a copy, which is still the same server. */
    @Override
    public void copySpecialInstanceVariables(IRubyObject copy) {
        ((ServerObject) copy).workerContext = workerContext;
    }

    @JRubyMethod(name = "set_map_to_storage_cb")
    public IRubyObject setMapToStorage(ThreadContext context, Block block) {
        return register(context, block, Callbacks::withMapToStorage);
    }

    @JRubyMethod(name = "set_access_checker_cb")
    public IRubyObject setAccessChecker(ThreadContext context, Block block) {
        return register(context, block, Callbacks::withAccessChecker);
    }

    @JRubyMethod(name = "set_fixups_cb")
    public IRubyObject setFixups(ThreadContext context, Block block) {
        return register(context, block, Callbacks::withFixups);
    }

    @JRubyMethod(name = "set_logging_cb")
    public IRubyObject setLogging(ThreadContext context, Block block) {
        return register(context, block, Callbacks::withLogging);
    }

    @JRubyMethod(name = "set_content_cb")
    public IRubyObject setContent(ThreadContext context, Block block) {
        RequestContext requestContext = RequestContext.find(context);
        if (requestContext == null) workerContext.looseContent = required(context, block);
        else requestContext.content = required(context, block);
        return this;
    }

    /** The block, if any, runs once the server is listening. */
    @JRubyMethod(visibility = Visibility.PRIVATE)
    public IRubyObject serve(ThreadContext context, IRubyObject config, Block block) {
        if (Job.current(context) != null) throw runtimeError(context, "run cannot be called in a callback or a task");
        ServerRun former = workerContext.serverRun;
        if (former != null && !former.hasEnded()) throw runtimeError(context, "this server is running already");
        Http2Module extension = Http2Module.of(context);
        RubyProgram program = extension.session().program;
        if (program != null) program.openPrivateMethods(context);
        WorkerReplica replica = extension.replica();
        int runKey = runKey(context, config);
        if (replica != null) {
            replica.onRun(context, runKey, workerContext);
            return context.nil;
        }
        ServerOptions options = ServerOptions.of(context, config);
        if (!options.callback()
                && (!workerContext.callbacks.equals(Callbacks.NONE) || workerContext.looseContent != null)) {
            extension.session().platform.errorLog().log("warning: no callback will run without \"callback: true\"");
        }
        Node directives = ConfigNodes.of(context, config.callMethod(context, "directives"));
        return Http2Module.configuring(context, () -> {
            new ServerRun(extension.session(), options, runKey, directives).run(context, workerContext, block);
            return context.nil;
        });
    }

    /** Makes {@code run} return once the open requests have finished. */
    @JRubyMethod
    public IRubyObject stop(ThreadContext context) {
        ServerRun running = workerContext.serverRun;
        if (running != null) running.stop();
        return context.nil;
    }

    @JRubyMethod
    public IRubyObject port(ThreadContext context) {
        ServerRun running = workerContext.serverRun;
        int port = running == null ? 0 : running.port();
        return port == 0 ? context.nil : asFixnum(context, port);
    }

    @JRubyMethod(visibility = Visibility.PRIVATE)
    public IRubyObject count(ThreadContext context, IRubyObject name) {
        ServerRun running = workerContext.serverRun;
        return asFixnum(context, running == null ? 0 : running.count(name.asJavaString()));
    }

    WorkerContext workerContext() {
        return workerContext;
    }

    /**
     * Lets a worker find the same call of {@code run} in its own run of the program. Those of the main thread come in
     * the same order. Those of other threads may not, so their ports tell them apart.
     */
    private static int runKey(ThreadContext context, IRubyObject config) {
        boolean onMain = context.runtime.getThreadService().getMainThread().equals(context.getFiberCurrentThread());
        return onMain ? -1 : toInt(context, config.callMethod(context, "port"));
    }

    /** A request keeps the blocks that it began with, but for those that it sets itself. */
    private IRubyObject register(ThreadContext context, Block block, BiFunction<Callbacks, RubyProc, Callbacks> with) {
        RubyProc callback = required(context, block);
        workerContext.callbacks = with.apply(workerContext.callbacks, callback);
        RequestContext requestContext = RequestContext.find(context);
        if (requestContext != null) requestContext.callbacks = with.apply(requestContext.callbacks, callback);
        return this;
    }

    private static RubyProc required(ThreadContext context, Block block) {
        if (!block.isGiven()) throw argumentError(context, "a callback needs a block");
        RubyProc given = block.getProcObject();
        return given != null ? given : context.runtime.newProc(Block.Type.PROC, block);
    }
}
