package d2o.ruby.interop;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import org.joni.Matcher;
import org.jruby.RubyFloat;
import org.jruby.RubyThread;
import org.jspecify.annotations.Nullable;

/**
 * A match that another thread is in the middle of.
 *
 * <p>{@code Regexp.timeout} alone is no limit in JRuby. {@code sub}, {@code gsub}, {@code start_with?} and
 * {@code StringScanner} ignore it, and so does a search that is slow because it fails at many places. It also counts
 * the time for which the process was paused.
 *
 * @param start tells apart the searches of one {@code gsub}, which share a matcher
 */
public record RegexpMatch(RubyThread thread, Matcher matcher, int start) {
    private static final Duration DEFAULT_LIMIT = Duration.ofSeconds(1);

    private static final VarHandle BLOCKED_ON = field("org.jruby.RubyThread", "unblockArg", Object.class);
    private static final VarHandle START = field("org.joni.Matcher", "msaStart", int.class);
    private static final VarHandle TIMEOUT_NANOS = field("org.joni.Matcher", "timeout", long.class);
    private static final VarHandle STEPS_BETWEEN_CHECKS =
            field("org.joni.ByteCodeMachine", "interruptCheckEvery", int.class);

    public static @Nullable RegexpMatch in(RubyThread thread) {
        return (Object) BLOCKED_ON.getVolatile(thread) instanceof Matcher matcher
                ? new RegexpMatch(thread, matcher, (int) START.getVolatile(matcher))
                : null;
    }

    /** The pattern's own timeout where JRuby passes that on, or else {@code Regexp.timeout}, or else the default. */
    public Duration limit() {
        long own = (long) TIMEOUT_NANOS.getVolatile(matcher);
        if (own >= 0) return Duration.ofNanos(own);
        return thread.getRuntime().getRubyTimeout() instanceof RubyFloat seconds
                ? Duration.ofNanos((long) (seconds.getValue() * 1e9))
                : DEFAULT_LIMIT;
    }

    /** Makes it raise {@code Regexp::TimeoutError}. Nothing else can be hit, should it just have ended. */
    public void stop() {
        TIMEOUT_NANOS.setVolatile(matcher, Long.MIN_VALUE);
        STEPS_BETWEEN_CHECKS.setVolatile(matcher, 0);
    }

    private static VarHandle field(String className, String name, Class<?> type) {
        try {
            Class<?> owner = Class.forName(className);
            return MethodHandles.privateLookupIn(owner, MethodHandles.lookup()).findVarHandle(owner, name, type);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this version of JRuby is not supported", e);
        }
    }
}
