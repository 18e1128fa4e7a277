package d2o.ruby.fiber;

import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Error.argumentError;
import static org.jruby.api.Error.runtimeError;

import d2o.ruby.interop.Blocks;
import d2o.ruby.interop.BuiltInMethods;
import java.lang.ref.Reference;
import java.time.Duration;
import org.jruby.RubyKernel;
import org.jruby.RubyModule;
import org.jruby.RubyProc;
import org.jruby.RubyThread;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Define;
import org.jruby.ext.fiber.ThreadFiber;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.Visibility;
import org.jruby.runtime.builtin.IRubyObject;

/** The Ruby methods that start, switch and suspend Fibers. JRuby calls them, so they are public. */
public final class FiberMethods {
    private FiberMethods() {}

    static void define(ThreadContext context) {
        RubyModule h2o = Define.defineModule(context, "H2O").defineMethods(context, OfH2O.class);
        h2o.defineModuleUnder(context, "Native").defineMethods(context, OfNative.class);

        BuiltInMethods.redefine(context, context.runtime.getKernel(), OfKernel.class);
        BuiltInMethods.redefine(context, context.runtime.getFiber(), OfFiber.class);
        BuiltInMethods.redefine(context, context.runtime.getThread(), OfThread.class);
    }

    public static final class OfKernel {
        private OfKernel() {}

        /** As H2O's: takes anything with {@code to_f}. */
        @JRubyMethod(module = true, optional = 1, visibility = Visibility.PRIVATE)
        public static IRubyObject sleep(ThreadContext context, IRubyObject self, IRubyObject[] args) {
            PooledFiber fiber = PooledFiber.current(context);
            if (fiber == null) return RubyKernel.sleep(context, self, args);
            long start = System.nanoTime();
            Duration duration = args.length == 0 || args[0].isNil() ? null : duration(context, args[0]);
            if (duration != null && duration.isZero()) fiber.pool().scheduler().pass(fiber);
            else Waits.sleep(context, duration);
            return asFixnum(context, Duration.ofNanos(System.nanoTime() - start).toSeconds());
        }

        private static Duration duration(ThreadContext context, IRubyObject seconds) {
            if (!seconds.respondsTo("to_f")) throw argumentError(context, "sleep takes a number of seconds");
            double value = seconds.callMethod(context, "to_f").convertToFloat().getValue();
            return Duration.ofNanos((long) (Math.max(0, value) * 1e9));
        }
    }

    public static final class OfH2O {
        private OfH2O() {}

        @JRubyMethod(meta = true)
        public static IRubyObject offload(ThreadContext context, IRubyObject self, Block block) {
            RubyProc work = Blocks.required(context, block, "H2O.offload");
            return FiberPool.of(context).offload().runWithinTimeout(context, "H2O.offload", work::call);
        }

        @JRubyMethod(name = "cancel_if_client_leaves", meta = true)
        public static IRubyObject cancelIfClientLeaves(ThreadContext context, IRubyObject self) {
            Job job = Job.current(context);
            if (job == null || job.exchange() == null || job.isTask())
                throw runtimeError(context, "H2O.cancel_if_client_leaves is for a handler that is serving a request");
            job.cancelIfClientLeaves();
            return context.nil;
        }

        @JRubyMethod(name = "client_left?", meta = true)
        public static IRubyObject hasClientLeft(ThreadContext context, IRubyObject self) {
            Job job = Job.current(context);
            return asBoolean(context, job != null && job.hasClientLeft());
        }
    }

    /** For d2o's own Ruby. */
    public static final class OfNative {
        private OfNative() {}

        /** Whether the caller runs on a pooled Fiber, and so should not block. */
        @JRubyMethod(name = "fiber?", meta = true)
        public static IRubyObject isFiber(ThreadContext context, IRubyObject self) {
            return asBoolean(context, PooledFiber.current(context) != null);
        }

        /** Runs the block as a wait that is known by this name. */
        @JRubyMethod(meta = true)
        public static IRubyObject waiting(ThreadContext context, IRubyObject self, IRubyObject what, Block block) {
            return Waits.around(context, what.asJavaString(), () -> block.yieldSpecific(context));
        }

        @JRubyMethod(meta = true)
        public static IRubyObject atomically(ThreadContext context, IRubyObject self, Block block) {
            return Waits.atomically(context, () -> block.yieldSpecific(context));
        }

        @JRubyMethod(name = "busy_fibers", meta = true)
        public static IRubyObject busyFibers(ThreadContext context, IRubyObject self) {
            return asFixnum(context, FiberPool.of(context).busy());
        }
    }

    public static final class OfFiber {
        private OfFiber() {}

        /** Holds the Fiber while it runs. Compiled code does not, and a collection would then finalize and kill it. */
        @JRubyMethod(rest = true, keywords = true)
        public static IRubyObject resume(ThreadContext context, IRubyObject self, IRubyObject[] values) {
            ThreadFiber nested = (ThreadFiber) self;
            PooledFiber fiber = PooledFiber.current(context);
            RubyThread inner = nested.getThread();
            try {
                return fiber == null || inner == null
                        ? nested.resume(context, values)
                        : fiber.resume(context, nested, inner, values);
            } finally {
                Reference.reachabilityFence(nested);
            }
        }
    }

    public static final class OfThread {
        private OfThread() {}

        @JRubyMethod(meta = true)
        @SuppressWarnings("ThreadPriorityCheck") // It is what the script asked for.
        public static IRubyObject pass(ThreadContext context, IRubyObject self) {
            PooledFiber fiber = PooledFiber.current(context);
            if (fiber == null) Thread.yield();
            else fiber.pool().scheduler().pass(fiber);
            context.pollThreadEvents();
            return context.nil;
        }
    }
}
