package d2o.ruby.isolation;

import org.jruby.RubyProc;
import org.jruby.RubyThread;
import org.jruby.runtime.Binding;
import org.jruby.runtime.Frame;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.Visibility;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** Says whose {@link Matches} a Ruby thread and its Fibers are using. {@link FramePatch} makes JRuby ask here. */
public final class MatchState {
    private static final String KEY = "d2o.matches";

    private final Thread thread = Thread.currentThread();

    /** Null until needed, so a request that matches nothing pays nothing. */
    private @Nullable Matches matches;

    private MatchState() {}

    public static MatchState of(ThreadContext context) {
        RubyThread caller = context.getThread();
        if (caller.getInternalVariable(KEY) instanceof MatchState state) return state;
        RubyThread parent = caller.getFiberCurrentThread();
        MatchState state = parent.getInternalVariable(KEY) instanceof MatchState known ? known : new MatchState();
        state.shareWith(parent);
        state.shareWith(caller);
        return state;
    }

    /** Throws unless this runtime's {@code $~} and {@code $_} really pass through here. */
    public static void verify(ThreadContext context) {
        Frame frame = new Frame();
        Frame former = context.preYieldNoScope(new Binding(context.nil, frame, Visibility.PUBLIC));
        try {
            context.clearBackRef();
            context.setLastLine(context.nil);
        } finally {
            context.postYieldNoScope(former);
        }
        for (FrameVariable variable : FrameVariable.values()) {
            if (!(variable.in(frame) instanceof Matches.Owned)) {
                throw JRubyInternals.unsupported("its blocks still share $~ and $_");
            }
        }
    }

    /** The caller's matches, for code that runs elsewhere on its behalf. */
    public Matches current() {
        return own().lend();
    }

    /** Matches for a task, which sees the caller's but changes only its own. */
    public Matches fork(ThreadContext context, RubyProc block) {
        return current().fork(block.getBlock().getFrame(), context.nil);
    }

    public void use(Matches given) {
        forget();
        matches = given;
    }

    /** For a Fiber that is about to be resumed, which another request may have created. */
    public void shareWith(RubyThread fiber) {
        fiber.setInternalVariable(KEY, this);
    }

    void forget() {
        if (matches != null) matches.leave();
        matches = null;
    }

    static IRubyObject get(Frame frame, FrameVariable variable, IRubyObject nil) {
        Matches.Owned owned = Matches.ofThisThread(frame, variable);
        if (owned != null) return owned.value;
        if (variable.in(frame) == null) return nil;
        Matches matches = of(nil.getRuntime().getCurrentContext()).matches;
        return matches == null ? nil : matches.get(frame, variable, nil);
    }

    static IRubyObject set(Frame frame, FrameVariable variable, IRubyObject value) {
        Matches.Owned owned = Matches.ofThisThread(frame, variable);
        if (owned != null) owned.value = value;
        else ofCaller(value).set(frame, variable, value);
        return value;
    }

    /** Marks a value that was set before its frame was captured as the caller's. */
    static IRubyObject claim(IRubyObject value) {
        return new Matches.Owned(ofCaller(value), value);
    }

    private static Matches ofCaller(IRubyObject any) {
        return of(any.getRuntime().getCurrentContext()).own();
    }

    private Matches own() {
        if (matches == null) matches = new Matches(null, thread);
        return matches;
    }
}
