package d2o.protocol.http3;

import static io.netty.handler.codec.http3.Http3ErrorCode.H3_REQUEST_CANCELLED;
import static io.netty.handler.codec.http3.Http3ErrorCode.H3_VERSION_FALLBACK;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Timeline;
import d2o.core.Transport;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.protocol.wire.RequestRules;
import d2o.protocol.wire.StallTimer;
import io.netty.buffer.ByteBuf;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** One request and its response on an HTTP/3 stream. */
final class Http3Transport implements Transport {
    /** Some clients lose a response if they are stopped right behind it, so they get this long to stop by themselves. */
    private static final Duration LINGER = Duration.ofMillis(250);

    private final Http3Session session;
    private final RequestStream stream;
    private final @Nullable Http3RequestBody body;
    private final Exchange exchange;
    private final StallTimer lingering = new StallTimer();
    private final StallTimer openEnd = new StallTimer();
    private @Nullable Http3ResponseWriter writer;
    private boolean awaitsContinue;
    private boolean refused;
    private boolean answered;

    Http3Transport(Http3Session session, RequestStream stream, Request request, long bodyLength) {
        this.session = session;
        this.stream = stream;
        this.body = bodyLength == 0 ? null : new Http3RequestBody(this, stream.channel(), bodyLength, session.rules());
        this.awaitsContinue = body != null && RequestRules.expectsContinue(request.headers());
        this.exchange = session.peer().newExchange(this, body == null ? request : request.withBody(body.pipe()));
    }

    Exchange exchange() {
        return exchange;
    }

    /** Whether QUIC has been handed the whole response. */
    boolean isAnswered() {
        return answered;
    }

    // For the stream.

    boolean wantsInput() {
        return body != null && body.pipe().hasDemand();
    }

    /** Borrows {@code data}. */
    void onData(ByteBuf data) {
        if (body != null) body.onData(data);
    }

    void onRequestEnd(@Nullable Headers trailers) {
        awaitsContinue = false;
        exchange.timeline().mark(Timeline.Step.REQUEST_END);
        if (body != null) body.end(trailers);
    }

    /** Gives up on the request, and tells the client why unless a response is under way. */
    void refuse(Failure failure) {
        refused = true;
        if (writer == null) exchange.fail(failure);
        else if (!writer.isAllQueued()) stream.reset(H3_REQUEST_CANCELLED, failure);
        if (body != null) body.fail(failure);
    }

    void checkTimeouts(Duration receiveLimit, Duration sendLimit, long now) {
        if (writer != null && writer.hasStalled(sendLimit, now)) {
            session.peer().count("connections.send-timeout");
            stream.reset(H3_REQUEST_CANCELLED, Failure.clientLeft());
        } else if (body != null && !refused && body.hasStalled(receiveLimit, now)) {
            refuse(RequestRules.timedOut());
        } else if (lingering.hasOutlasted(LINGER, answered && isRejected(), now)
                || openEnd.hasOutlasted(receiveLimit, answered && body == null, now)) {
            stream.stopUpload();
        }
    }

    /** The stream is closed, or about to be. Harmless after a complete exchange. */
    void abandon(Throwable cause) {
        if (writer != null && !answered) writer.stop(cause);
        exchange.end(cause);
        if (body != null) body.fail(cause);
    }

    // For the body and the writer.

    void sendContinue() {
        if (awaitsContinue) inform(100, new Headers());
    }

    void onResponseComplete() {
        if (body != null && body.isArriving()) body.discardRest();
    }

    void onResponseWritten() {
        answered = true;
        exchange.end(null);
    }

    // For the exchange.

    @Override
    public Connection connection() {
        return session.peer().connection();
    }

    @Override
    public void inform(int status, Headers headers) {
        if (writer != null || exchange.isEnded()) return;
        // Hints have no back-pressure, so a client that lags goes without.
        if (status != 100 && !stream.channel().isWritable()) return;
        if (status == 100) awaitsContinue = false;
        stream.channel().writeAndFlush(Http3ResponseWriter.head(status, headers));
    }

    @Override
    public void send(Response response) {
        if (response.status() < 200) {
            Failure cause = Failure.clientLeft();
            response.body().close(cause);
            stream.reset(H3_VERSION_FALLBACK, cause);
            return;
        }
        writer = new Http3ResponseWriter(this, stream);
        writer.start(response);
    }

    @Override
    public void abort(Failure cause) {
        stream.reset(H3_REQUEST_CANCELLED, cause);
    }

    @Override
    public @Nullable String detail(String name) {
        return switch (name) {
            case "http3.stream-id", "request-id" -> Long.toString(stream.id());
            case "request-body-bytes" -> Long.toString(body == null ? 0 : body.received());
            default -> null;
        };
    }

    private boolean isRejected() {
        Response response = exchange.outcome().response();
        return refused || (response != null && response.status() >= 400);
    }
}
