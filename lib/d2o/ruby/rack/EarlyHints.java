package d2o.ruby.rack;

import d2o.core.response.Preloads;
import d2o.http.Headers;
import d2o.ruby.fiber.Waits;
import java.util.concurrent.CompletableFuture;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** {@code env["rack.early_hints"]}: sends a 103, and pushes what its links ask for. */
@SuppressWarnings("serial")
public final class EarlyHints extends RubyObject {
    private final RackCall call;

    EarlyHints(RackCall call) {
        super(call.fibers().runtime(), call.bridge().earlyHintsClass);
        this.call = call;
    }

    /** Steps aside for the loop, as the hints are of use only if they leave before the handler does its work. */
    @JRubyMethod
    public IRubyObject call(ThreadContext context, IRubyObject hints) {
        Headers headers = RackHeaders.read(context, hints).removeHopByHop().remove("content-length");
        CompletableFuture<Boolean> sent = new CompletableFuture<>();
        call.post(() -> {
            Preloads.push(call.exchange(), headers);
            if (!headers.isEmpty()) call.exchange().inform(103, headers);
            call.loop().execute(() -> sent.complete(true));
        });
        Waits.atomically(context, () -> Waits.await(context, sent, "early hints"));
        return context.nil;
    }
}
