package d2o.ruby.rack;

import static org.jruby.api.Convert.asFixnum;

import d2o.http.Octets;
import d2o.ruby.interop.RubyStrings;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code env["rack.errors"]}: each write is one entry in the error log. */
@SuppressWarnings("serial")
public final class RackErrors extends RubyObject {
    private final RackCall call;

    RackErrors(RackCall call) {
        super(call.fibers().runtime(), call.bridge().errorsClass);
        this.call = call;
    }

    @JRubyMethod
    public IRubyObject write(ThreadContext context, IRubyObject message) {
        String octets = RubyStrings.octets(message);
        String entry = Octets.toText(octets).stripTrailing();
        if (!entry.isEmpty()) call.post(() -> call.exchange().logError(entry));
        return asFixnum(context, octets.length());
    }
}
