package d2o.ruby.task;

import d2o.ruby.fiber.Waits;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.jruby.Ruby;
import org.jruby.RubyClass;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code H2O::Channel}: a queue between Fibers. No loop takes its lock, and nobody waits while holding it. */
@SuppressWarnings("serial")
public final class Channel extends RubyObject {
    private final ArrayDeque<IRubyObject> values = new ArrayDeque<>();
    private final ArrayDeque<CompletableFuture<IRubyObject>> readers = new ArrayDeque<>();
    private final QueueUse use = new QueueUse(this::isEmpty);

    Channel(Ruby runtime, RubyClass type) {
        super(runtime, type);
    }

    /** The reader that has waited longest runs before this returns. */
    @JRubyMethod(name = {"push", "<<"})
    public IRubyObject push(ThreadContext context, IRubyObject value) {
        AcceptedWork.pushing(context, use);
        Waits.handOver(context, () -> offer(value, false));
        return this;
    }

    @JRubyMethod
    public IRubyObject shift(ThreadContext context) {
        CompletableFuture<IRubyObject> reader = new CompletableFuture<>();
        TaskActivity activity = TaskActivity.current(context);
        if (activity != null) reader.thenRun(() -> activity.took(use));
        synchronized (values) {
            if (!values.isEmpty()) {
                reader.complete(values.remove());
                return reader.join();
            }
            if (activity != null) activity.foundEmpty(use, true);
            readers.add(reader);
        }
        boolean received = false;
        try {
            IRubyObject value = Waits.awaitForClient(context, reader, "H2O::Channel#shift");
            received = true;
            return value;
        } finally {
            if (!received) withdraw(reader);
            if (activity != null) activity.stoppedWaiting();
        }
    }

    private boolean isEmpty() {
        synchronized (values) {
            return values.isEmpty();
        }
    }

    private void offer(IRubyObject value, boolean first) {
        synchronized (values) {
            CompletableFuture<IRubyObject> reader = readers.poll();
            if (reader != null) reader.complete(value);
            else if (first) values.addFirst(value);
            else values.add(value);
        }
    }

    /** An interrupted reader loses no value, even one that had just reached it. */
    @SuppressWarnings("CollectionUndefinedEquality") // Identity is what is meant.
    private void withdraw(CompletableFuture<IRubyObject> reader) {
        synchronized (values) {
            if (!readers.remove(reader)) offer(reader.join(), true);
        }
    }
}
