package d2o.ruby.esi;

import static io.netty.handler.codec.http.HttpHeaderNames.CONTENT_LENGTH;
import static io.netty.handler.codec.http.HttpHeaderNames.TRANSFER_ENCODING;
import static org.jruby.api.Convert.asFixnum;

import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Subrequest;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.ruby.interop.Blocks;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.rack.FetchedResponse;
import d2o.ruby.rack.RackCall;
import d2o.ruby.rack.RackHeaders;
import d2o.ruby.rack.RackResponse;
import d2o.ruby.rack.ResponseStream;
import io.netty.buffer.Unpooled;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jruby.RubyArray;
import org.jruby.RubyHash;
import org.jruby.api.Create;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jruby.util.ByteList;

/** The body of a Rack response, as content for Java to read. */
final class RackBody {
    private final IRubyObject body;
    private final AtomicBoolean handedOver = new AtomicBoolean();
    private final Fetcher fetcher;

    RackBody(ThreadContext context, RackCall call, IRubyObject headers, IRubyObject body) {
        this.body = body;
        RubyHash framing = Create.newSmallHash(context);
        RackHeaders.eachPair(context, headers, (name, value) -> {
            if (isFraming(RubyStrings.octets(name))) framing.op_aset(context, name, value);
        });
        boolean isChunked = RackHeaders.read(context, framing).contains(TRANSFER_ENCODING);
        if (body instanceof ResponseStream stream) {
            FetchedResponse fetched = stream.claim(context);
            this.fetcher = (loop, _, listener) -> answer(listener, fetched.take(loop, false));
        } else if (!isChunked && partsOf(context, body) instanceof RubyArray<?> parts) {
            ByteList content = new ByteList();
            for (IRubyObject part : parts.toJavaArrayMaybeUnsafe())
                content.append(part.asString().getByteList());
            this.fetcher = (_, _, listener) ->
                    answer(listener, Body.of(Unpooled.wrappedBuffer(content.unsafeBytes(), 0, content.length())));
        } else {
            this.fetcher = streaming(context, call, Create.newArray(context, asFixnum(context, 200), framing, body));
        }
    }

    private static boolean isFraming(CharSequence name) {
        return Headers.same(name, CONTENT_LENGTH) || Headers.same(name, TRANSFER_ENCODING);
    }

    /** Answers once: with 200 and the content, or else with the error that kept the body from being read. */
    Fetcher fetcher() {
        return fetcher;
    }

    /** Call it on the app's Fiber, once {@link #fetcher} has answered. A body that streams is closed at its end. */
    void close(ThreadContext context) {
        if (handedOver.compareAndSet(false, true)) RackResponse.close(context, body);
    }

    private static IRubyObject partsOf(ThreadContext context, IRubyObject body) {
        if (body.isNil()) return Create.newEmptyArray(context);
        return body instanceof RubyArray || !body.respondsTo("to_ary") ? body : body.callMethod(context, "to_ary");
    }

    /** A second Fiber sends it as the response to a subrequest, so it streams as it would to a client. */
    private Fetcher streaming(ThreadContext context, RackCall call, IRubyObject response) {
        Block app = Blocks.of(context, (inner, _) -> {
            if (handedOver.compareAndSet(false, true)) return response;
            return Create.newArray(inner, asFixnum(inner, 503), Create.newSmallHash(inner), inner.nil);
        });
        RackCall.App sender = call.app().withObject(context.runtime.newProc(Block.Type.PROC, app));
        Exchange parent = call.exchange();
        Request request = call.request().withMethod("GET").withBody(Body.EMPTY);
        Fetcher subrequests = Subrequest.fetcher(
                parent, call.snapshot().connection(), Map.of(), each -> sender.serve(each.exchange()));
        return (loop, _, listener) -> subrequests.fetch(loop, request, listener);
    }

    private static Fetcher.Call answer(Fetcher.Listener listener, Body content) {
        listener.onResponse(new Response(200, new Headers(), content));
        return Fetcher.Call.DONE;
    }
}
