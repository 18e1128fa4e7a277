package d2o.ruby.trusterd;

import d2o.ruby.fiber.FiberPool;
import d2o.ruby.trusterd.config.Callbacks;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jruby.RubyProc;
import org.jruby.RubyRegexp;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;
import org.jspecify.annotations.Nullable;

/** One worker's side of a server: its runtime, and what the program has registered there. */
final class WorkerContext {
    final FiberPool fibers;
    final IRubyObject server;

    /** What the Strings given to {@code location} and {@code file} compile to. */
    final Map<ByteList, RubyRegexp> patterns = new ConcurrentHashMap<>();

    volatile Callbacks callbacks = Callbacks.NONE;

    /** A content block that was set outside any request. It is single-use too. */
    volatile @Nullable RubyProc looseContent;

    /** Null before the first {@code run}. */
    volatile @Nullable ServerRun serverRun;

    WorkerContext(FiberPool fibers, IRubyObject server) {
        this.fibers = fibers;
        this.server = server;
    }

    @Nullable
    RubyProc takeLooseContent() {
        RubyProc taken = looseContent;
        if (taken != null) looseContent = null;
        return taken;
    }
}
