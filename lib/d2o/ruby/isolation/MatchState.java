package d2o.ruby.isolation;

import org.jruby.RubyProc;
import org.jruby.RubyThread;
import org.jruby.runtime.Frame;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** Says whose {@link Matches} a Ruby thread and its Fibers are using. {@link FramePatch} makes JRuby ask here. */
public final class MatchState {
    private static final String KEY = "d2o.matches";

    /** Null until needed, so a request that matches nothing pays nothing. */
    private @Nullable Matches matches;

    private MatchState() {}

    public static MatchState of(ThreadContext context) {
        RubyThread thread = context.getThread();
        if (thread.getInternalVariable(KEY) instanceof MatchState state) return state;
        RubyThread parent = thread.getFiberCurrentThread();
        MatchState state = parent.getInternalVariable(KEY) instanceof MatchState known ? known : new MatchState();
        state.shareWith(parent);
        state.shareWith(thread);
        return state;
    }

    /** Throws unless this runtime's {@code $~} and {@code $_} really pass through here. */
    public static void verify(ThreadContext context) {
        context.pushFrame();
        try {
            Frame frame = context.currentBinding().getFrame();
            context.clearBackRef();
            context.setLastLine(context.nil);
            for (FrameVariable variable : FrameVariable.values()) {
                if (!(variable.in(frame) instanceof Matches.Owned)
                        || !frame.duplicate().isCaptured()) {
                    throw JRubyInternals.unsupported("its blocks still share $~ and $_");
                }
            }
        } finally {
            context.popFrame();
        }
    }

    /** The caller's matches, for code that runs elsewhere on its behalf. */
    public Matches current() {
        if (matches == null) matches = new Matches(null);
        return matches;
    }

    /** Matches for a task, which sees the caller's but changes only its own. */
    public Matches fork(ThreadContext context, RubyProc block) {
        return current().fork(block.getBlock().getFrame(), context.nil);
    }

    public void use(Matches given) {
        matches = given;
    }

    /** For a Fiber that is about to be resumed, which another request may have created. */
    public void shareWith(RubyThread fiber) {
        fiber.setInternalVariable(KEY, this);
    }

    void forget() {
        matches = null;
    }

    static IRubyObject get(Frame frame, FrameVariable variable, IRubyObject nil) {
        if (variable.in(frame) == null) return nil;
        Matches matches = of(nil.getRuntime().getCurrentContext()).matches;
        return matches == null ? nil : matches.get(frame, variable, nil);
    }

    static IRubyObject set(Frame frame, FrameVariable variable, IRubyObject value) {
        ofCaller(value).set(frame, variable, value);
        return value;
    }

    /** Marks a value that was set before its frame was captured as the caller's. */
    static IRubyObject claim(IRubyObject value) {
        return new Matches.Owned(ofCaller(value), value);
    }

    private static Matches ofCaller(IRubyObject any) {
        return of(any.getRuntime().getCurrentContext()).current();
    }
}
