package d2o.ruby.task;

import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.Job;
import d2o.ruby.interop.Blocks;
import d2o.ruby.interop.BuiltInMethods;
import d2o.ruby.isolation.MatchState;
import org.jruby.RubyProc;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Define;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.Visibility;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code Kernel#task}. JRuby calls it, so it is public. */
public final class TaskMethods {
    private TaskMethods() {}

    /** Defines {@code H2O::Channel} too. */
    public static void define(ThreadContext context) {
        BuiltInMethods.redefine(context, context.runtime.getKernel(), TaskMethods.class);
        Define.defineModule(context, "H2O")
                .defineClassUnder(context, "Channel", context.runtime.getObject(), Channel::new)
                .defineMethods(context, Channel.class);
    }

    @JRubyMethod(module = true, visibility = Visibility.PRIVATE)
    public static IRubyObject task(ThreadContext context, IRubyObject self, Block block) {
        FiberPool fibers = FiberPool.of(context);
        RubyProc work = Blocks.required(context, block, "task");
        fibers.startNow(
                context,
                new Task(
                        fibers,
                        Job.current(context),
                        work,
                        MatchState.of(context).fork(context, work)));
        return context.nil;
    }
}
