package d2o.ruby.rack;

import static org.jruby.api.Convert.asFixnum;

import d2o.core.Exchange;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.ruby.errors.Backtraces;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import org.jruby.RubyArray;
import org.jruby.RubyHash;
import org.jruby.api.Create;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/**
 * Calls what an app has put into {@code rack.response_finished}, once its exchange has ended. They run on the request's
 * own Fiber, since frameworks use them to clean up its state.
 */
final class ResponseFinished {
    /** A copy, made on the loop. The status is 0 if no response was sent. */
    private record Ending(
            int status, Headers headers, @Nullable Throwable cause) {
        static Ending of(Exchange exchange) {
            Response response = exchange.outcome().response();
            Throwable cause = exchange.outcome().endCause();
            if (response == null) return new Ending(0, new Headers(), cause);
            return new Ending(response.status(), response.headers().copy(), cause);
        }
    }

    private ResponseFinished() {}

    /** @param raised what escaped from the app or its body */
    static void run(
            ThreadContext context,
            RackCall call,
            RubyHash env,
            RubyArray<?> callbacks,
            @Nullable RaiseException raised) {
        CompletableFuture<Ending> ended = new CompletableFuture<>();
        Exchange exchange = call.exchange();
        call.post(() -> exchange.onEnd(() -> ended.complete(Ending.of(exchange))));
        Ending ending = Waits.await(context, ended, "the response to be sent");

        IRubyObject lost = errorOf(context, ending.cause());
        boolean answered = ending.status() != 0;
        IRubyObject[] arguments = {
            env,
            answered ? asFixnum(context, ending.status()) : context.nil,
            answered ? toHash(context, ending.headers()) : context.nil,
            raised == null ? lost : raised.getException()
        };
        for (IRubyObject callback : List.of(callbacks.toJavaArray(context)).reversed()) {
            context.setErrorInfo(context.nil);
            try {
                callback.callMethod(context, "call", arguments.clone());
            } catch (RaiseException e) {
                String detail = Backtraces.describe(context, e);
                call.post(() -> exchange.logError("in rack.response_finished: " + detail));
            }
        }
    }

    /** A script that is given {@code H2O::ClientLeft} here is not told again, so its callbacks can wait. */
    private static IRubyObject errorOf(ThreadContext context, @Nullable Throwable cause) {
        if (cause == null) return context.nil;
        RaiseException left = (RaiseException) Waits.clientLeft(context);
        if (Waits.isClientLeft(cause)) return left.getException();
        return RubyErrors.of(context, "H2O::BrokenBody", Failure.of(cause).detail())
                .getException();
    }

    /** As Rack 3 has them: names in lower case, and an Array for a repeated one. */
    private static RubyHash toHash(ThreadContext context, Headers headers) {
        RubyHash hash = RubyHash.newHash(context.runtime);
        headers.forEach((name, _) -> {
            List<IRubyObject> values = headers.getAll(name).stream()
                    .<IRubyObject>map(value -> RubyStrings.text(context.runtime, value))
                    .toList();
            hash.op_aset(
                    context,
                    RubyStrings.text(context.runtime, name.toString().toLowerCase(Locale.ROOT)),
                    values.size() == 1 ? values.getFirst() : Create.newArray(context, values));
        });
        return hash;
    }
}
