package d2o.ruby.trusterd.config;

import org.jruby.RubyProc;
import org.jspecify.annotations.Nullable;

/** The blocks of the phases that every request passes. */
public record Callbacks(
        @Nullable RubyProc mapToStorage,
        @Nullable RubyProc accessChecker,
        @Nullable RubyProc fixups,
        @Nullable RubyProc logging) {
    public static final Callbacks NONE = new Callbacks(null, null, null, null);

    public Callbacks withMapToStorage(RubyProc block) {
        return new Callbacks(block, accessChecker, fixups, logging);
    }

    public Callbacks withAccessChecker(RubyProc block) {
        return new Callbacks(mapToStorage, block, fixups, logging);
    }

    public Callbacks withFixups(RubyProc block) {
        return new Callbacks(mapToStorage, accessChecker, block, logging);
    }

    public Callbacks withLogging(RubyProc block) {
        return new Callbacks(mapToStorage, accessChecker, fixups, block);
    }

    /** Whether any of them needs to see the response. */
    public boolean followResponse() {
        return fixups != null || logging != null;
    }
}
