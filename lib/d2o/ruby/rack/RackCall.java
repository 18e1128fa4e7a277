package d2o.ruby.rack;

import static java.util.Objects.requireNonNull;

import d2o.core.Exchange;
import d2o.http.Failure;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.FiberPool;
import d2o.ruby.fiber.HandlerQuota;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.ScriptMemory;
import java.time.Duration;
import org.jruby.RubyArray;
import org.jruby.exceptions.RaiseException;
import org.jruby.runtime.CallSite;
import org.jruby.runtime.MethodIndex;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;
import org.jspecify.annotations.Nullable;

/** One request in one Rack app, from building its env to the callbacks that follow its response. */
public final class RackCall extends Job {
    /** A loaded app in one runtime. */
    public record App(
            FiberPool fibers,
            RackBridge bridge,
            IRubyObject object,
            Duration timeout,
            CallSite site,
            HandlerQuota quota) {
        public App(FiberPool fibers, RackBridge bridge, IRubyObject object, Duration timeout) {
            this(fibers, bridge, object, timeout, MethodIndex.getFunctionalCallSite("call"), fibers.newQuota());
        }

        /** Another app that counts as part of this one. */
        public App withObject(IRubyObject other) {
            return new App(fibers, bridge, other, timeout, MethodIndex.getFunctionalCallSite("call"), quota);
        }

        /** Called on the exchange's loop. */
        public void serve(Exchange exchange) {
            if (exchange.request().hasBody() && bridge.hasManyFibersOnUploads()) {
                exchange.keepBody().whenWhole(exchange::fail, _ -> start(exchange));
            } else {
                start(exchange);
            }
        }

        private void start(Exchange exchange) {

            RackCall call = new RackCall(this, exchange);
            exchange.onEnd(call::exchangeEnded);
            fibers.submit(call);
        }
    }

    private final App app;
    private final Exchange exchange;
    private final RequestSnapshot snapshot;
    private final @Nullable RackHijack hijack;
    private volatile boolean exchangeEnded;
    private volatile boolean streamClosed;
    private volatile @Nullable RackInput input;

    // Confined to the Fiber.

    private @Nullable RackEnv env;

    // Confined to the loop.
    private boolean answered;
    private boolean failed;
    private @Nullable StreamingBody streamingBody;

    private RackCall(App app, Exchange exchange) {
        super(app.fibers(), exchange.loop(), app.timeout());
        this.app = app;
        this.exchange = exchange;
        this.snapshot = RequestSnapshot.of(exchange);
        boolean hijackable = app.bridge().dialect() == RackDialect.RACK
                && exchange.transport().canHijack();
        this.hijack = hijackable ? new RackHijack(this) : null;
    }

    @Override
    protected void run(ThreadContext context) {
        if (isCancelled()) return;
        ScriptMemory.admit(context, this);
        RackEnv built = RackEnv.of(context, this);
        env = built;
        RaiseException escaped = null;
        try {
            RackResponse.send(context, this, app.site().call(context, app.object(), app.object(), built));
        } catch (RaiseException e) {
            escaped = e;
            raised(context, e);
        }
        RubyArray<?> callbacks = built.finishedCallbacks();
        if (callbacks != null) ResponseFinished.run(context, this, built, callbacks, escaped);
    }

    @Override
    protected void raised(ThreadContext context, RaiseException exception) {
        if (!(RubyErrors.isClientLeft(context, exception) && isAbandoned())) super.raised(context, exception);
    }

    @Override
    protected void fail(Failure failure) {
        if (hasTimedOut()) return; // The watchdog has said why already.
        post(() -> {
            if (failed) return;
            failed = true;
            releaseExchange();
            if (hijack != null) hijack.abort();
            if (streamingBody != null && streamingBody.abort(failure)) return;
            if (!answered && !exchange.isEnded()) exchange.fail(failure);
            else if (failure.side() != Failure.Side.CLIENT) exchange.logError(failure.detail());
            answered = true;
        });
    }

    @Override
    public HandlerQuota quota() {
        return app.quota();
    }

    @Override
    public Exchange exchange() {
        return exchange;
    }

    @Override
    public String describe() {
        Request request = request();
        return request.method() + " "
                + Octets.toText(request.authority() + request.target().rawPath());
    }

    public App app() {
        return app;
    }

    RackBridge bridge() {
        return app.bridge();
    }

    public RequestSnapshot snapshot() {
        return snapshot;
    }

    public Request request() {
        return snapshot.request();
    }

    RackEnv env() {
        return requireNonNull(env);
    }

    /** Null where hijacking is not offered. */
    @Nullable
    RackHijack hijack() {
        return hijack;
    }

    /** Made at its first use, which may be on any thread that has the env. */
    synchronized RackInput input() {
        if (input == null) input = new RackInput(this);
        return input;
    }

    void awaitInputIfBeingSent(ThreadContext context) {
        if (input != null) input.awaitIfBeingSent(context);
    }

    long bodyLength() {
        return snapshot.bodyLength();
    }

    boolean hasExchangeEnded() {
        return exchangeEnded;
    }

    /** Runs {@code answer} on the loop, or else {@code instead} if the request has been failed meanwhile. */
    void answer(Runnable answer, Runnable instead) {
        boolean tooLate = hasTimedOut();
        post(() -> {
            if (tooLate || answered) {
                instead.run();
                return;
            }
            answered = true;
            answer.run();
        });
    }

    /** Called on the loop once the response is a stream that this Fiber writes. */
    void streamTo(StreamingBody streamingBody) {
        this.streamingBody = streamingBody;
    }

    /** Called on the loop when nobody reads the stream any more. Whatever the Fiber waits for is then of no use. */
    void streamAbandoned() {
        cancel(true);
    }

    /** Called on the loop when the stream has had its declared length. The Fiber may go on, but not write. */
    void streamFull() {
        streamClosed = true;
    }

    private boolean isAbandoned() {
        return hasClientLeft() || exchangeEnded || streamClosed;
    }

    private void exchangeEnded() {
        exchangeEnded = true;
        if (!answered) clientLeft();
    }
}
