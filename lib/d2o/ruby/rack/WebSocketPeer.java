package d2o.ruby.rack;

import static io.netty.handler.codec.http.websocketx.WebSocketCloseStatus.INTERNAL_SERVER_ERROR;
import static io.netty.handler.codec.http.websocketx.WebSocketCloseStatus.NORMAL_CLOSURE;
import static org.jruby.api.Convert.asBoolean;
import static org.jruby.api.Convert.asFixnum;
import static org.jruby.api.Convert.toDouble;
import static org.jruby.api.Convert.toInt;
import static org.jruby.api.Error.argumentError;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.protocol.websocket.WebSocketMessage;
import d2o.protocol.websocket.WebSocketSession;
import d2o.ruby.body.Backpressure;
import d2o.ruby.fiber.Job;
import d2o.ruby.fiber.Waits;
import d2o.ruby.interop.RubyStrings;
import io.netty.handler.codec.http.websocketx.WebSocketCloseStatus;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jruby.RubyObject;
import org.jruby.anno.JRubyMethod;
import org.jruby.api.Create;
import org.jruby.runtime.ThreadContext;
import org.jruby.runtime.builtin.IRubyObject;

/** What {@code H2O::WebSocket} wraps: the end of a session that any Fiber or thread of the runtime may use. */
@SuppressWarnings("serial")
public final class WebSocketPeer extends RubyObject {
    private static final int MAX_REASON_BYTES = 123;

    private final RackCall call;
    private final WebSocketSession session;
    private final Backpressure backpressure;

    /** A handler that reads learns of the end from {@code read}. Any other must be interrupted. */
    private volatile boolean handlerReads;

    private WebSocketPeer(RackCall call, WebSocketSession.Options options) {
        super(call.fibers().runtime(), call.bridge().webSocketClass);
        this.call = call;
        this.session = new WebSocketSession(call.exchange(), options, () -> {
            if (!handlerReads) call.streamAbandoned();
        });
        this.backpressure = new Backpressure(call, () -> session.closure() == null);
    }

    /**
     * Runs the handler that {@code H2O::WebSocket.accept} left in a response, for as long as it likes.
     *
     * @param respond sends the 101 with this body, on the loop
     */
    static void serve(ThreadContext context, RackCall call, IRubyObject acceptance, Consumer<Body> respond) {
        int maxMessageBytes = toInt(context, acceptance.callMethod(context, "max_message_bytes"));
        double seconds = toDouble(context, acceptance.callMethod(context, "ping_interval"));
        var peer = new WebSocketPeer(
                call, new WebSocketSession.Options(maxMessageBytes, Duration.ofNanos((long) (seconds * 1e9))));
        call.answer(() -> peer.open(respond), peer.session::abort);
        WebSocketCloseStatus status = INTERNAL_SERVER_ERROR;
        try {
            acceptance.callMethod(context, "call", peer);
            status = NORMAL_CLOSURE;
        } finally {
            int code = status.code();
            call.post(() -> peer.session.close(code, ""));
        }
    }

    /** The next message; nil once the socket is closed and all that came before has been read. */
    @JRubyMethod
    public IRubyObject read(ThreadContext context) {
        if (call.equals(Job.current(context))) handlerReads = true;
        while (true) {
            boolean closed = session.closure() != null;
            WebSocketMessage message = session.poll();
            if (message != null) {
                byte[] bytes = message.bytes();
                return message.isText()
                        ? RubyStrings.text(context.runtime, bytes)
                        : RubyStrings.binary(context.runtime, bytes);
            }
            if (closed) return context.nil;
            await(context, session::awaitMessage, "a WebSocket message");
        }
    }

    /** Returns false if the socket is closed. */
    @JRubyMethod
    public IRubyObject write(ThreadContext context, IRubyObject data, IRubyObject isText) {
        boolean broadcast = backpressure.isBroadcast(context);
        if (session.closure() != null) {
            if (!handlerReads && call.equals(Job.current(context))) throw Waits.clientLeft(context);
            return context.fals;
        }
        WebSocketMessage message = new WebSocketMessage(data.convertToString().getBytes(), isText.isTrue());
        boolean lags = session.reserve(message);
        call.post(() -> session.send(message, broadcast));
        BooleanSupplier awaitClient = () -> !lags || await(context, session::awaitRoom, "the client to read");
        return asBoolean(context, backpressure.afterWriting(context, message.weight(), awaitClient));
    }

    @JRubyMethod
    public IRubyObject close(ThreadContext context, IRubyObject status, IRubyObject text) {
        int code = toInt(context, status);
        if (!WebSocketCloseStatus.isValidStatusCode(code) || code > 4999)
            throw argumentError(context, code + " is not a close code; use 1000, or one from 3000 to 4999");
        if (text.convertToString().size() > MAX_REASON_BYTES)
            throw argumentError(context, "a close reason may have " + MAX_REASON_BYTES + " bytes at most");
        String reason = text.convertToString().decodeString();
        await(
                context,
                done -> {
                    session.close(code, reason);
                    done.complete(true);
                },
                "a WebSocket to close");
        return context.nil;
    }

    @JRubyMethod(name = "close_code")
    public IRubyObject closeCode(ThreadContext context) {
        WebSocketSession.Closure closure = session.closure();
        return closure == null ? context.nil : asFixnum(context, closure.code());
    }

    @JRubyMethod(name = "close_reason")
    public IRubyObject closeReason(ThreadContext context) {
        WebSocketSession.Closure closure = session.closure();
        return closure == null ? context.nil : Create.newString(context, closure.reason());
    }

    private void open(Consumer<Body> respond) {
        Body stream = call.exchange().transport().takeUpgradedStream();
        if (stream != null) {
            respond.accept(session.open(stream));
            call.exchange().transport().onShutdown(session::goAway);
            return;
        }
        call.exchange().fail(Failure.client(400, "this request cannot become a WebSocket"));
        session.abort();
    }

    private boolean await(ThreadContext context, Consumer<CompletableFuture<Boolean>> onLoop, String what) {
        CompletableFuture<Boolean> outcome = new CompletableFuture<>();
        call.post(() -> onLoop.accept(outcome));
        try {
            return Waits.await(context, outcome, what);
        } finally {
            outcome.complete(false); // After an interrupt, this lets the session forget it.
        }
    }
}
