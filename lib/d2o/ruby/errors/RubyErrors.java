package d2o.ruby.errors;

import d2o.http.Failure;
import org.jruby.RubyClass;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** Makes the exceptions that {@code ruby/d2o/errors.rb} declares. */
public final class RubyErrors {
    public static final String CLIENT_LEFT = "downstream HTTP closed";
    public static final String COMPUTE_TIMEOUT = "H2O::ComputeTimeout";
    private static final String FAILURE = "d2o.failure";

    private RubyErrors() {}

    public static RaiseException of(ThreadContext context, String className, String message) {
        return RaiseException.from(context.runtime, type(context, className), message);
    }

    public static boolean isClientLeft(ThreadContext context, RaiseException raised) {
        return type(context, "H2O::ClientLeft").isInstance(raised.getException());
    }

    public static RaiseException overloaded(ThreadContext context, String message) {
        return of(context, "H2O::Overloaded", message);
    }

    public static boolean isOverloaded(ThreadContext context, RaiseException raised) {
        return type(context, "H2O::Overloaded").isInstance(raised.getException());
    }

    /** An {@code H2O::Overloaded} that gives the status of {@code failure} if it escapes. */
    public static RaiseException refused(ThreadContext context, Failure failure) {
        RaiseException raised = overloaded(context, failure.detail());
        raised.getException().setInternalVariable(FAILURE, failure);
        return raised;
    }

    /** If it escapes, a fault of the client's stays out of the error log, and a limit keeps its status. */
    public static RaiseException brokenBody(ThreadContext context, String message, Failure cause) {
        RaiseException raised = of(context, "H2O::BrokenBody", message);
        boolean limit = cause.side() == Failure.Side.SERVER && (cause.status() == 413 || cause.status() == 503);
        if (limit || cause.side() == Failure.Side.CLIENT) raised.getException().setInternalVariable(FAILURE, cause);
        return raised;
    }

    /** What becomes of a request when this escapes from its handler. */
    public static Failure failureOf(ThreadContext context, RaiseException raised) {
        if (raised.getException().getInternalVariable(FAILURE) instanceof Failure failure) return failure;
        String detail = Backtraces.describe(context, raised);
        return isOverloaded(context, raised) || type(context, COMPUTE_TIMEOUT).isInstance(raised.getException())
                ? Failure.server(503, "Service Unavailable", detail)
                : Failure.internal(detail);
    }

    public static RaiseException clientLeft(ThreadContext context) {
        return of(context, "H2O::ClientLeft", CLIENT_LEFT);
    }

    /** For raising in another thread: unlike {@link #of}, it leaves the backtrace and {@code $!} to that thread. */
    public static IRubyObject unraised(ThreadContext context, String className, String message) {
        return type(context, className).callMethod(context, "new", context.runtime.newString(message));
    }

    private static RubyClass type(ThreadContext context, String className) {
        return (RubyClass) context.runtime.getClassFromPath(className);
    }
}
