package d2o.ruby.trusterd;

import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Error.runtimeError;

import d2o.client.ClientOptions;
import d2o.core.Fetcher;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.ruby.body.FiberBodyReader;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import d2o.ruby.rack.FetchedResponse;
import d2o.ruby.rack.RackHeaders;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.Block;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** One GET of {@code HTTP2::Client}. */
public final class ClientRequest {
    private final Headers sent = new Headers();
    private final Url url;
    private final Loop loop;
    private final FetchedResponse fetched;

    // Set on the loop, before the head is there.
    private @Nullable Failure failure;
    private int streamId;

    private ClientRequest(ThreadContext context, Url url) {
        this.url = url;
        this.loop = Waits.loop(context);
        this.fetched = new FetchedResponse(loop, Job.current(context), false);
    }

    /**
     * {@code fetch(url, headers, ca_file, verify) { |chunk| }} returns the headers of the request and the response,
     * pseudo-headers included, and the stream's id. Raises a {@code RuntimeError} if there is no whole response.
     */
    @JRubyMethod(meta = true, required = 4)
    public static IRubyObject fetch(ThreadContext context, IRubyObject self, IRubyObject[] args, Block block) {
        ClientRequest fetch = new ClientRequest(context, parse(context, args[0]));
        args[1].convertToHash()
                .visitAll(
                        context,
                        (_, _, name, value, _) ->
                                RackHeaders.add(context, fetch.sent, RubyStrings.octets(name), value));
        ClientOptions options =
                Http2Module.clientOptions(context, Http2Module.fileName(context, args[2]), args[3].isTrue());
        fetch.start(context, options.withHttp2(true));
        try {
            return fetch.receive(context, block);
        } finally {
            Waits.post(context, fetch.loop, fetch.fetched::discard);
        }
    }

    private static Url parse(ThreadContext context, IRubyObject url) {
        try {
            return Url.parse(RubyStrings.octets(url));
        } catch (IllegalArgumentException e) {
            throw runtimeError(context, String.valueOf(e.getMessage()));
        }
    }

    private void start(ThreadContext context, ClientOptions options) {
        Fetcher origin = Http2Module.of(context).client().to(url, options);
        Fetcher observed = (on, request, listener) -> origin.fetch(on, request, new Observer(listener));
        Request request = Request.of("GET", url, sent.copy(), Body.EMPTY);
        Waits.post(context, loop, () -> fetched.start(observed, request));
    }

    private IRubyObject receive(ThreadContext context, Block receiver) {
        String what = "HTTP2::Client's call to " + url.origin();
        Response response = fetched.awaitHead(context, what);
        if (failure != null) throw runtimeError(context, failure.detail());
        FiberBodyReader reader = fetched.reader("the body of " + what);
        for (byte[] chunk; (chunk = reader.next(context)) != null; ) {
            receiver.yield(context, RubyStrings.binary(context.runtime, chunk));
        }
        Headers request = new Headers()
                .add(":method", "GET")
                .add(":path", url.target())
                .add(":scheme", url.scheme())
                .add(":authority", url.authority().toString());
        Headers answer = new Headers().add(":status", Integer.toString(response.status()));
        return Create.newArray(
                context,
                HeaderMethods.toHash(context, request.addAll(sent)),
                HeaderMethods.toHash(context, answer.addAll(response.headers())),
                asFixnum(context, streamId));
    }

    /** Notes what Trusterd tells its scripts and {@code http_request} does not. */
    private final class Observer extends Fetcher.ForwardingListener {
        Observer(Fetcher.Listener next) {
            super(next);
        }

        @Override
        public void onHttp2Stream(int id) {
            streamId = id;
        }

        @Override
        public void onFailure(Failure cause) {
            failure = cause;
            super.onFailure(cause);
        }
    }
}
