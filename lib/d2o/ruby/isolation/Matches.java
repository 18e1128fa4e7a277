package d2o.ruby.isolation;

import java.util.Map;
import java.util.WeakHashMap;
import org.jruby.RubyBasicObject;
import org.jruby.RubyClass;
import org.jruby.runtime.Frame;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/**
 * The {@code $~} and {@code $_} that one request, task or thread has in frames that blocks have captured.
 *
 * <p>Nearly all such frames belong to one call of a method. So whoever writes first keeps the value in the frame
 * itself, where it is quick to reach and is collected with the frame. Only those who come while that one is still
 * at work need a map.
 */
@SuppressWarnings("ReferenceEquality") // Identity is what counts here.
public final class Matches {
    /** What a captured frame holds in place of a value. Ruby never sees it. */
    @SuppressWarnings("serial")
    static final class Owned extends RubyBasicObject {
        final Matches owner;
        IRubyObject value;

        Owned(Matches owner, IRubyObject value) {
            super((RubyClass) null);
            this.owner = owner;
            this.value = value;
        }
    }

    private static final class Values {
        @Nullable
        IRubyObject match;

        @Nullable
        IRubyObject line;
    }

    /** Where a task looks for what it has not set itself. */
    private final @Nullable Matches request;

    /** Weak, since a job may live for ever. Guarded, since tasks and offloaded blocks may run in parallel. */
    private @Nullable Map<Frame, Values> inSharedFrames;

    /** A thread that is known to use these, and so need not look them up. Only that thread clears it. */
    private @Nullable Thread user;

    /** Whether a task, an offloaded block or a later phase may use these after the job that made them. */
    private boolean lent;

    private boolean abandoned;

    Matches(@Nullable Matches request, @Nullable Thread user) {
        this.request = request;
        this.user = user;
    }

    /** What {@code frame} holds, if that is plainly the calling thread's. */
    static @Nullable Owned ofThisThread(Frame frame, FrameVariable variable) {
        return variable.in(frame) instanceof Owned owned && owned.owner.user == Thread.currentThread() ? owned : null;
    }

    Matches lend() {
        lent = true;
        return this;
    }

    /** The calling thread is done with these. */
    void leave() {
        if (user != Thread.currentThread()) return;
        user = null;
        abandoned = !lent;
    }

    /** For a task whose block was written in {@code frame}: it starts with the values of this moment. */
    Matches fork(Frame frame, IRubyObject nil) {
        Matches task = new Matches(request == null ? this : request, null);
        for (FrameVariable variable : FrameVariable.values()) {
            if (frame.isCaptured()) task.set(frame, variable, get(frame, variable, nil));
        }
        return task;
    }

    IRubyObject get(Frame frame, FrameVariable variable, IRubyObject nil) {
        if (variable.in(frame) instanceof Owned owned && owned.owner == this) return owned.value;
        IRubyObject value = getShared(frame, variable);
        if (value != null) return value;
        return request == null ? nil : request.get(frame, variable, nil);
    }

    void set(Frame frame, FrameVariable variable, IRubyObject value) {
        IRubyObject held = variable.in(frame);
        if (held instanceof Owned owned && !owned.owner.abandoned) {
            if (owned.owner == this) owned.value = value;
            else setShared(frame, variable, value);
        } else if (!variable.replace(frame, held, new Owned(this, value))) {
            set(frame, variable, value);
        }
    }

    private synchronized @Nullable IRubyObject getShared(Frame frame, FrameVariable variable) {
        Values values = inSharedFrames == null ? null : inSharedFrames.get(frame);
        if (values == null) return null;
        return variable == FrameVariable.LAST_MATCH ? values.match : values.line;
    }

    private synchronized void setShared(Frame frame, FrameVariable variable, IRubyObject value) {
        if (inSharedFrames == null) inSharedFrames = new WeakHashMap<>(4);
        Values values = inSharedFrames.computeIfAbsent(frame, _ -> new Values());
        if (variable == FrameVariable.LAST_MATCH) values.match = value;
        else values.line = value;
    }
}
