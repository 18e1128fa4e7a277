package d2o.ruby.isolation;

import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.Map;
import org.jruby.Ruby;
import org.jruby.RubyThread;

/** What a script can leave on a {@code Thread} object. */
@SuppressWarnings("ReferenceEquality") // Identity is what counts here.
final class RubyThreadState {
    private static final VarHandle FIBER_LOCALS =
            JRubyInternals.field(RubyThread.class, "fiberLocalVariables", Map.class);
    private static final VarHandle THREAD_LOCALS =
            JRubyInternals.field(RubyThread.class, "threadLocalVariables", Map.class);
    private static final VarHandle HELD_LOCKS = JRubyInternals.field(RubyThread.class, "heldLocks", List.class);

    private final RubyThread thread;
    private final ObjectState object;

    RubyThreadState(RubyThread thread) {
        this.thread = thread;
        this.object = new ObjectState(thread);
    }

    static boolean holdsLocks(RubyThread thread) {
        return !((List<?>) HELD_LOCKS.get(thread)).isEmpty();
    }

    /** Returns false if the thread has a Fiber scheduler or has left its group, which cannot be undone. */
    boolean reset() {
        Ruby runtime = thread.getRuntime();
        object.reset();
        // Each test spares most requests a costly write.
        if ((Map<?, ?>) FIBER_LOCALS.getVolatile(thread) != null) FIBER_LOCALS.setVolatile(thread, (Map<?, ?>) null);
        if ((Map<?, ?>) THREAD_LOCALS.getVolatile(thread) != null) THREAD_LOCALS.setVolatile(thread, (Map<?, ?>) null);
        if (!thread.getContextVariables().isEmpty())
            thread.getContextVariables().clear();
        if (!thread.getErrorInfo().isNil()) thread.setErrorInfo(runtime.getNil());
        if (thread.isAbortOnException()) thread.setAbortOnException(false);
        if (thread.isReportOnException() != runtime.isReportOnException()) {
            thread.setReportOnException(runtime.isReportOnException());
        }
        return thread.getScheduler().isNil() && thread.group() == runtime.getDefaultThreadGroup();
    }
}
