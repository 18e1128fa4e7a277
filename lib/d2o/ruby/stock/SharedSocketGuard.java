package d2o.ruby.stock;

import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.Job;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jruby.RubyThread;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a Fiber from reading the answer to what another wrote on the same socket.
 *
 * <p>A write that would cut into another's exchange is refused before it sends a byte, and the socket stays sound. But
 * a task that reads may be a listener, beside which others are meant to write. Such a write goes through, and its Fiber
 * is refused only if it then reads. That leaves an answer which nobody will take, so the socket is out of step.
 *
 * <p>Threads are not checked: they share sockets at their own risk, as in any Ruby.
 */
final class SharedSocketGuard {
    enum Outcome {
        ANSWERED,
        NOTHING_YET,
        TIMED_OUT,
        INTERRUPTED
    }

    interface Reading {
        void end(Outcome outcome);
    }

    private static final String IN_USE = "another Fiber is using this socket; share it through an H2O::Pool or a Mutex";
    private static final String OUT_OF_STEP =
            "this socket holds an answer that was meant for another Fiber; close it and connect again";
    private static final VarHandle HELD_LOCKS = heldLocks();

    private final boolean checked;
    private final BooleanSupplier hasInput;

    /** Those who have written and read nothing since, and whether each cut in on someone else. */
    private final Map<Job, Boolean> awaitingAnswer = new HashMap<>();

    /** Who is inside a read. */
    private @Nullable Job reader;

    private @Nullable Job lastReader;

    /** Who last wrote and then read, and so has a claim on the input. */
    private @Nullable Job owner;

    private boolean ownerGaveUp;
    private boolean outOfStep;

    SharedSocketGuard(boolean checked, BooleanSupplier hasInput) {
        this.checked = checked;
        this.hasInput = hasInput;
    }

    /** @param leftOver whether input is buffered that nobody has read */
    synchronized void beforeWrite(ThreadContext context, boolean leftOver) {
        Job job = checked ? Job.current(context) : null;
        if (job == null) return;
        if (outOfStep) throw refusal(context, OUT_OF_STEP);
        boolean guarded = holdsLock(context);
        boolean cutsIn = cutsInOnOwner(context, job, guarded, leftOver);
        awaitingAnswer.entrySet().removeIf(writer -> !writer.getKey().equals(job) && expectsNothing(writer, guarded));
        awaitingAnswer.remove(job);
        awaitingAnswer.put(job, cutsIn || !awaitingAnswer.isEmpty());
    }

    synchronized void writeInterrupted(ThreadContext context) {
        owner = checked ? Job.current(context) : null;
        ownerGaveUp = true;
    }

    synchronized Reading startReading(ThreadContext context) {
        if (!checked) return _ -> {};
        Job job = Job.current(context);
        if (job == null) return outcome -> ended(null, outcome, false);
        if (job.equals(reader)) return outcome -> ended(job, outcome, false);
        boolean listener = job.isTask() && job.equals(lastReader);
        boolean asked = awaitingAnswer.containsKey(job);
        if (reader != null || (awaitingAnswer.getOrDefault(job, false) && !listener)) {
            outOfStep |= asked;
            throw refusal(context, IN_USE);
        }
        if (outOfStep && !asked && !job.equals(owner) && !listener) throw refusal(context, OUT_OF_STEP);
        if (asked) owner = job;
        reader = job;
        lastReader = job;
        return outcome -> ended(job, outcome, true);
    }

    private synchronized void ended(@Nullable Job job, Outcome outcome, boolean outermost) {
        if (outermost) reader = null;
        boolean owns = job != null && job.equals(owner);
        switch (outcome) {
            case ANSWERED -> {
                awaitingAnswer.entrySet().removeIf(writer -> writer.getKey().equals(job) || !writer.getValue());
                ownerGaveUp = false;
                if (!owns) owner = null;
            }
            // After part of an answer, a time-out is also how a client finds the end of it.
            case TIMED_OUT -> ownerGaveUp |= owns && awaitingAnswer.containsKey(job);
            case INTERRUPTED -> ownerGaveUp |= owns;
            case NOTHING_YET -> {}
        }
    }

    private boolean cutsInOnOwner(ThreadContext context, Job job, boolean guarded, boolean leftOver) {
        if (owner == null || owner.equals(job)) return false;
        if (owner.equals(reader)) {
            if (owner.isTask() || job.isTask() || guarded) return true;
            throw refusal(context, IN_USE);
        }
        if (reader != null || !(ownerGaveUp || leftOver)) return false;
        if (owner.isTask() && !owner.isFinished()) return true;
        throw refusal(context, ownerGaveUp || owner.isFinished() ? OUT_OF_STEP : IN_USE);
    }

    /** One who wrote, and then ended or passed on the lock, wanted no answer: unless one has come. */
    private boolean expectsNothing(Map.Entry<Job, Boolean> writer, boolean guarded) {
        return (guarded || writer.getKey().isFinished()) && (writer.getValue() || !hasInput.getAsBoolean());
    }

    private static boolean holdsLock(ThreadContext context) {
        return !((List<?>) HELD_LOCKS.get(context.getThread())).isEmpty();
    }

    private static RuntimeException refusal(ThreadContext context, String reason) {
        return RubyErrors.of(context, "H2O::SharedSocketError", reason);
    }

    private static VarHandle heldLocks() {
        try {
            return MethodHandles.privateLookupIn(RubyThread.class, MethodHandles.lookup())
                    .findVarHandle(RubyThread.class, "heldLocks", List.class);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this JRuby does not tell which Mutexes a thread holds", e);
        }
    }
}
