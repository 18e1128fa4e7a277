package d2o.ruby.task;

import d2o.ruby.errors.Backtraces;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.Job;
import java.util.ArrayList;
import java.util.List;
import org.jruby.RubyThread;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Define;
import org.jruby.ext.thread.Queue;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/**
 * What a runtime still has to do for requests, and a stop or a reload therefore waits for: their handlers, and each
 * task and Thread whose {@link TaskActivity} says so. Never ask on a loop.
 */
public final class AcceptedWork {
    private static final String KEY = "d2o.use";

    private AcceptedWork() {}

    public static void define(ThreadContext context) {
        Define.defineModule(context, "H2O")
                .defineModuleUnder(context, "Native")
                .defineModuleUnder(context, "AcceptedWork")
                .defineMethods(context, Hooks.class);
        context.runtime.getLoadService().require("d2o/accepted_work");
    }

    public static boolean remainsIn(FiberPool fibers) {
        return fibers.jobs().stream().anyMatch(AcceptedWork::isBusy)
                || !busyThreads(fibers).isEmpty();
    }

    /** Each piece, with the line that it has got to. */
    public static List<String> describe(FiberPool fibers) {
        List<String> lines = new ArrayList<>();
        for (Job job : fibers.jobs()) {
            if (isBusy(job)) lines.add(at(job.describe(), job.frames()));
        }
        busyThreads(fibers).forEach(thread -> lines.add(at("a Thread", Backtraces.frames(thread))));
        return lines;
    }

    /** Call it before the item is in the queue. */
    static void pushing(ThreadContext context, QueueUse queue) {
        // A thread that no script started runs an H2O.offload block.
        boolean offloaded = Job.current(context) == null && TaskActivity.current(context) == null;
        if (offloaded || TaskActivity.isForRequest(context)) queue.markFed();
    }

    private static boolean isBusy(Job job) {
        return !(job instanceof Task task) || task.isBusy();
    }

    private static List<RubyThread> busyThreads(FiberPool fibers) {
        List<RubyThread> busy = new ArrayList<>();
        for (RubyThread thread : fibers.runtime().getThreadService().getActiveRubyThreads()) {
            TaskActivity activity = TaskActivity.of(thread);
            if (activity != null && activity.isBusy(thread)) busy.add(thread);
        }
        return busy;
    }

    private static String at(String what, List<String> frames) {
        return frames.isEmpty() ? what : what + " at " + frames.getFirst();
    }

    /** For {@code d2o/accepted_work.rb}. JRuby calls them, so they are public. */
    public static final class Hooks {
        private Hooks() {}

        @JRubyMethod(meta = true)
        public static IRubyObject starting(ThreadContext context, IRubyObject self, IRubyObject thread) {
            new TaskActivity(TaskActivity.isForRequest(context)).attachTo((RubyThread) thread);
            return thread;
        }

        @JRubyMethod(meta = true)
        public static IRubyObject pushing(ThreadContext context, IRubyObject self, IRubyObject queue) {
            AcceptedWork.pushing(context, useOf(context, queue));
            return context.nil;
        }

        @JRubyMethod(meta = true)
        public static IRubyObject looking(
                ThreadContext context, IRubyObject self, IRubyObject queue, IRubyObject waits) {
            TaskActivity activity = TaskActivity.current(context);
            if (activity == null) return context.nil;
            QueueUse use = useOf(context, queue);
            if (use.isEmpty()) activity.foundEmpty(use, waits.isTrue());
            return context.nil;
        }

        /** {@code item} is nil if there was none. */
        @JRubyMethod(meta = true)
        public static IRubyObject popped(ThreadContext context, IRubyObject self, IRubyObject queue, IRubyObject item) {
            TaskActivity activity = TaskActivity.current(context);
            if (activity == null) return context.nil;
            if (!item.isNil()) activity.took(useOf(context, queue));
            activity.stoppedWaiting();
            return context.nil;
        }

        @JRubyMethod(meta = true)
        public static IRubyObject selecting(ThreadContext context, IRubyObject self, IRubyObject forever) {
            TaskActivity activity = TaskActivity.current(context);
            if (activity != null) activity.setSelecting(forever.isTrue());
            return context.nil;
        }

        private static QueueUse useOf(ThreadContext context, IRubyObject object) {
            Queue queue = (Queue) object;
            if (queue.getInternalVariable(KEY) instanceof QueueUse known) return known;
            synchronized (Hooks.class) {
                if (queue.getInternalVariable(KEY) instanceof QueueUse known) return known;
                QueueUse use = new QueueUse(() -> queue.empty_p(context).isTrue());
                queue.setInternalVariable(KEY, use);
                return use;
            }
        }
    }
}
