package d2o.ruby.errors;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jruby.RubyArray;
import org.jruby.RubyException;
import org.jruby.RubyThread;
import org.jruby.exceptions.MainExitException;
import org.jruby.exceptions.RaiseException;
import org.jruby.exceptions.ThreadKill;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** Tells a user where their script was, without the frames of JRuby and of d2o. */
public final class Backtraces {
    private static final int MAX_FRAMES = 20;
    private static final Pattern NOT_THEIRS = Pattern.compile("\\.java:\\d|^uri:classloader:|^<internal:");
    private static final Pattern CALL = Pattern.compile("(?:Ruby)?(\\w+)\\.\\w+:\\d+:in '(.*)'");

    private Backtraces() {}

    /** {@code FILE:LINE: MESSAGE (CLASS)}, then the callers. */
    public static String describe(ThreadContext context, Throwable thrown) {
        if (thrown instanceof RaiseException raised) return format(frames(raised), summary(context, raised));
        if (thrown instanceof ThreadKill) return "the Fiber was killed";
        String summary =
                switch (thrown) {
                    case StackOverflowError _ -> "stack level too deep (SystemStackError)";
                    case MainExitException _ -> "exit! was called, which ends only the Fiber";
                    default -> thrown.toString();
                };
        return format(javaFrames(context, thrown), summary);
    }

    /** {@code MESSAGE (CLASS)}. */
    public static String summary(ThreadContext context, RaiseException raised) {
        RubyException exception = raised.getException();
        String type = exception.getType().getName(context);
        try {
            return exception.callMethod(context, "message").asString().decodeString() + " (" + type + ")";
        } catch (RaiseException | StackOverflowError _) {
            return type;
        }
    }

    public static List<String> frames(RaiseException raised) {
        return theirs(lines(raised.getException().getBacktrace()));
    }

    /** Where these threads are now, parked or spinning. It takes no lock, so a loop may ask too. */
    public static List<String> frames(List<RubyThread> threads) {
        return threads.stream().flatMap(thread -> frames(thread).stream()).toList();
    }

    public static List<String> frames(RubyThread thread) {
        return theirs(backtrace(thread));
    }

    /** The innermost method that these threads are in, such as {@code Queue#pop}. */
    public static String innermostCall(List<RubyThread> threads) {
        Matcher frame = CALL.matcher(
                threads.stream().flatMap(Backtraces::backtrace).findFirst().orElse(""));
        return frame.find() ? frame.group(1) + "#" + frame.group(2) : "";
    }

    private static Stream<String> backtrace(RubyThread thread) {
        ThreadContext context = thread.getContext();
        try {
            return context == null ? Stream.of() : lines(thread.backtrace(context));
        } catch (RuntimeException _) {
            return Stream.of(); // JRuby reads the stack of a running thread without a lock.
        }
    }

    public static String format(List<String> frames, String message) {
        if (frames.isEmpty()) return message;
        return frames.getFirst() + ": " + message
                + frames.stream().skip(1).map(frame -> "\nfrom " + frame).collect(joining());
    }

    private static List<String> javaFrames(ThreadContext context, Throwable thrown) {
        var backtrace = context.runtime
                .getInstanceConfig()
                .getTraceType()
                .getIntegratedBacktrace(context, thrown.getStackTrace())
                .getBacktrace(context.runtime);
        return theirs(Arrays.stream(backtrace)
                .map(frame -> frame.getFileName() + ":" + frame.getLineNumber() + ":in '" + frame.getMethodName() + "'")
                .distinct());
    }

    private static Stream<String> lines(IRubyObject backtrace) {
        if (!(backtrace instanceof RubyArray<?> lines)) return Stream.of();
        return Arrays.stream(lines.toJavaArrayMaybeUnsafe())
                .map(line -> line.asString().decodeString());
    }

    private static List<String> theirs(Stream<String> frames) {
        return frames.filter(NOT_THEIRS.asPredicate().negate())
                .limit(MAX_FRAMES)
                .toList();
    }
}
