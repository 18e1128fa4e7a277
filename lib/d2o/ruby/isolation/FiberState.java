package d2o.ruby.isolation;

import java.lang.invoke.VarHandle;
import java.util.HashSet;
import java.util.Set;
import org.jruby.RubyHash;
import org.jruby.RubyThread;
import org.jruby.ext.fiber.ThreadFiber;
import org.jruby.runtime.EventHook;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.TraceEventManager;

/**
 * All that a request can leave on a pooled Fiber. Make it on that Fiber before its first request, and use it only there.
 *
 * <p>Interrupt masks, catch tags and recursion guards need no cleaning, as each ends with the block that set it.
 */
@SuppressWarnings("ReferenceEquality") // Identity is what counts here.
public final class FiberState {
    private static final VarHandle STORAGE = JRubyInternals.field(ThreadFiber.class, "storage", RubyHash.class);
    private static final VarHandle TRACE_HOOKS =
            JRubyInternals.field(TraceEventManager.class, "eventHooks", EventHook[].class);

    private final ThreadContext context;
    private final ThreadFiber fiber;
    private final MatchState matches;
    private final ObjectState fiberObject;
    private final RubyThreadState ownThread;
    private final RubyThreadState parentThread;
    private final JavaThreadState javaThread = new JavaThreadState();
    private final EventHook[] traceHooks;

    /** The request's own Fibers that are suspended inside a lock, such as half-read Enumerators. */
    private final Set<ThreadFiber> lockHolders = new HashSet<>();

    public FiberState(ThreadContext context) {
        this.context = context;
        this.fiber = context.getFiber();
        this.matches = MatchState.of(context);
        this.fiberObject = new ObjectState(fiber);
        this.ownThread = new RubyThreadState(context.getThread());
        this.parentThread = new RubyThreadState(context.getFiberCurrentThread());
        this.traceHooks = (EventHook[]) TRACE_HOOKS.getVolatile(context.traceEvents);
        // Code that has no frame of its own writes $~ into this one, which lasts as long as the Fiber.
        context.getCurrentFrame().capture();
    }

    /** The request is about to resume a Fiber that runs on {@code thread}. */
    public void resuming(RubyThread thread) {
        matches.shareWith(thread);
    }

    /** That Fiber has yielded or ended. */
    public void resumed(ThreadFiber nested, RubyThread thread) {
        if (nested.getThread() != null && RubyThreadState.holdsLocks(thread)) lockHolders.add(nested);
        else if (!lockHolders.isEmpty()) lockHolders.remove(nested);
    }

    /**
     * Returns false if the Fiber cannot be cleaned, and so must end. That frees its locks. They cannot be freed while it
     * lives, because a Mutex and a Monitor would still name it as their owner.
     */
    public boolean reset() {
        matches.forget();
        context.clearLocalMatch();
        context.setLastExitStatus(context.nil);
        context.exceptionBacktraceOn();
        STORAGE.set(fiber, (RubyHash) null);
        fiberObject.reset();
        boolean clean = ownThread.reset();
        clean &= parentThread.reset();
        clean &= javaThread.reset();
        clean &= removeTraceHooks();
        clean &= endLockHolders();
        return clean && !RubyThreadState.holdsLocks(context.getThread());
    }

    /** Returns false if a new hook is left, since a TracePoint does not tell whether it is bound to this thread. */
    private boolean removeTraceHooks() {
        EventHook[] hooks = (EventHook[]) TRACE_HOOKS.getVolatile(context.traceEvents);
        if (hooks == traceHooks) return true;
        for (EventHook hook : hooks) {
            if (hook instanceof TraceEventManager.CallTraceFuncHook function && function.getThread() == context) {
                context.traceEvents.removeEventHook(hook);
            }
        }
        return !context.traceEvents.hasEventHooks();
    }

    /** Returns false if there were any, as their {@code ensure} clauses still run on behalf of this Fiber. */
    private boolean endLockHolders() {
        if (lockHolders.isEmpty()) return true;
        for (ThreadFiber nested : lockHolders) {
            RubyThread thread = nested.getThread();
            // Another request may have resumed it since.
            if (thread != null && nested.getData().getPrev() == null && RubyThreadState.holdsLocks(thread)) {
                nested.kill(context);
            }
        }
        return false;
    }
}
