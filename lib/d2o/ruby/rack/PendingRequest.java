package d2o.ruby.rack;

import static org.jruby.api.Convert.asFixnum;

import d2o.http.Response;
import d2o.ruby.fiber.Waits;
import org.jruby.RubyClass;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** {@code H2O::HttpRequest} and {@code H2O::AppRequest}: a request that is under way. */
@SuppressWarnings("serial")
public final class PendingRequest extends RubyObject {
    private final FetchedResponse fetched;
    private final RubyClass streamClass;
    private final String what;
    private final String separator;
    private @Nullable IRubyObject triple;

    /** @param separator joins the values of a repeated header */
    PendingRequest(RubyClass type, RubyClass streamClass, FetchedResponse fetched, String what, String separator) {
        super(type.getRuntime(), type);
        this.fetched = fetched;
        this.streamClass = streamClass;
        this.what = what;
        this.separator = separator;
    }

    /** What {@code join} gives when there is no response. It is H2O's shape for a network failure. */
    static Response failed(String cause) {
        return Response.unanswered(500, cause);
    }

    /** Waits for the head of the response. Every call returns the same Array. */
    @JRubyMethod
    public IRubyObject join(ThreadContext context) {
        Response response = fetched.awaitHead(context, what);
        synchronized (this) {
            if (triple == null) {
                triple = Create.newArray(
                        context,
                        asFixnum(context, response.status()),
                        RackHeaders.toHash(context, response, separator),
                        new ResponseStream(streamClass, fetched, "the body of " + what));
            }
            return triple;
        }
    }

    /** Gives up on the request, and on its body. A {@code join} that has no response yet gets a failure's. */
    @JRubyMethod
    public IRubyObject cancel(ThreadContext context) {
        fetched.takeSmallBody(); // Or the script could still read it before the loop hears of this.
        Waits.post(context, fetched.loop, () -> fetched.cancel(failed("cancelled")));
        return context.nil;
    }
}
