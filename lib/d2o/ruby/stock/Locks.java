package d2o.ruby.stock;

import d2o.loop.Carriers;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.Blocks;
import d2o.ruby.interop.BuiltInMethods;
import d2o.ruby.isolation.JRubyInternals;
import java.lang.invoke.VarHandle;
import org.jruby.RubyModule;
import org.jruby.RubyThread;
import org.jruby.anno.JRubyMethod;
import org.jruby.ext.monitor.Monitor;
import org.jruby.ext.thread.Mutex;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/**
 * Closes two ways in which JRuby leaves a Mutex or a Monitor locked for good: an interrupt, such as a timeout, that
 * arrives just as a waiter gets the lock; and a Fiber that ends while it holds one.
 */
public final class Locks {
    private static final VarHandle MUTEX_OF_MONITOR = JRubyInternals.field(Monitor.class, "mutex", Mutex.class);
    private static final VarHandle OWNER = JRubyInternals.field(Mutex.class, "lockingThread", RubyThread.class);

    private Locks() {}

    static void define(ThreadContext context) {
        BuiltInMethods.redefine(context, context.runtime.getMutex(), OfMutex.class);
        WrappedMethod.wrapBlock(context, context.runtime.getFiber(), "initialize", Locks::unlockingAtEnd);
    }

    static void defineForMonitor(ThreadContext context, RubyModule monitor) {
        BuiltInMethods.redefine(context, monitor, OfMonitor.class);
    }

    /** Only the thread that has a lock can free it, and each Fiber is a thread of its own. */
    private static Block unlockingAtEnd(ThreadContext context, Block body) {
        return Blocks.of(context, (inner, values) -> {
            try {
                return values.length == 0 ? body.yieldSpecific(inner) : body.yieldValues(inner, values);
            } finally {
                inner.getThread().unlockAll();
            }
        });
    }

    /** Runs {@code locking}, which either takes the mutex or raises without it. */
    @SuppressWarnings("ReferenceEquality") // JRuby compares threads in this way.
    private static void acquire(ThreadContext context, Mutex mutex, String what, Runnable locking) {
        boolean owned = mutex.owned_p(context).isTrue();
        // A Fiber that ended with the lock is still named as its owner, which JRuby would report as a deadlock.
        RubyThread parent = context.getFiberCurrentThread();
        if ((RubyThread) OWNER.getVolatile(mutex) == parent && !mutex.isLocked()) {
            OWNER.compareAndSet(mutex, parent, (RubyThread) null);
        }
        try {
            // Where no loop carries it, a Fiber keeps its turn unless it says that it waits.
            if (Carriers.areAvailable() || owned || !mutex.isLocked()) locking.run();
            else {
                Waits.around(context, what, () -> {
                    locking.run();
                    return mutex;
                });
            }
        } catch (Throwable e) {
            if (!owned && mutex.owned_p(context).isTrue()) mutex.unlock(context);
            throw e;
        }
    }

    public static final class OfMutex {
        private OfMutex() {}

        @JRubyMethod
        public static IRubyObject lock(ThreadContext context, IRubyObject self) {
            Mutex mutex = (Mutex) self;
            acquire(context, mutex, "Mutex#lock", () -> mutex.lock(context));
            return self;
        }

        @JRubyMethod
        public static IRubyObject synchronize(ThreadContext context, IRubyObject self, Block block) {
            lock(context, self);
            try {
                return block.yieldSpecific(context);
            } finally {
                ((Mutex) self).unlock(context);
            }
        }
    }

    public static final class OfMonitor {
        private OfMonitor() {}

        @JRubyMethod(name = {"enter", "mon_enter"})
        public static IRubyObject enter(ThreadContext context, IRubyObject self) {
            Monitor monitor = (Monitor) self;
            acquire(context, (Mutex) MUTEX_OF_MONITOR.get(monitor), "Monitor#enter", () -> monitor.enter(context));
            return context.nil;
        }

        @JRubyMethod(name = {"synchronize", "mon_synchronize"})
        public static IRubyObject synchronize(ThreadContext context, IRubyObject self, Block block) {
            enter(context, self);
            try {
                return block.yieldSpecific(context);
            } finally {
                ((Monitor) self).exit(context);
            }
        }
    }
}
