package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.CANCEL;
import static io.netty.handler.codec.http2.Http2Error.HTTP_1_1_REQUIRED;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Timeline;
import d2o.core.Transport;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.protocol.http2.framing.Priority;
import d2o.protocol.http2.framing.Stream;
import d2o.protocol.wire.FieldBlock;
import d2o.protocol.wire.FieldBlocks;
import d2o.protocol.wire.RequestRules;
import d2o.protocol.wire.StallTimer;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http2.Http2Error;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** One request and its response on an HTTP/2 stream. */
final class Http2Transport implements Transport, Stream.Listener {
    private static final String RECEIVED_PRIORITY = "http2.priority.received";
    private static final String ACTUAL_PRIORITY = "http2.priority.actual";

    /** Some clients lose a response if a reset comes right behind it, so they get this long to stop by themselves. */
    private static final Duration LINGER = Duration.ofMillis(250);

    private final Http2Session session;
    private final Stream stream;
    private final Priority receivedPriority;
    private final @Nullable Http2RequestBody body;
    private final Exchange exchange;
    private final StallTimer sendStall = new StallTimer();
    private final StallTimer lingering = new StallTimer();
    private @Nullable Http2ResponseWriter writer;
    private boolean awaitsContinue;

    /** A page's own, once it has pushes to wait for. */
    private @Nullable PushBarrier barrier;

    /** The one at which a page waits for this push. */
    private @Nullable PushBarrier pageBarrier;

    private boolean started;
    private boolean refused;
    private boolean ended;

    /** @param bodyLength 0 if the client's side of the stream is closed */
    Http2Transport(Http2Session session, Stream stream, Request request, long bodyLength) {
        this.session = session;
        this.stream = stream;
        this.receivedPriority = stream.priority();
        this.body = bodyLength == 0 ? null : new Http2RequestBody(session, this, bodyLength);
        this.awaitsContinue = body != null && RequestRules.expectsContinue(request.headers());
        this.exchange = session.peer().newExchange(this, body == null ? request : request.withBody(body.pipe()));
    }

    Stream stream() {
        return stream;
    }

    Exchange exchange() {
        return exchange;
    }

    Http2Session session() {
        return session;
    }

    boolean isPush() {
        return stream.isPush();
    }

    /** Whether more frames can still be sent on this stream. */
    boolean isUnfinished() {
        return isWritable() && (writer == null || !writer.isAllQueued());
    }

    long bytesReceived() {
        return body == null ? 0 : body.received();
    }

    // For the session.

    void start() {
        started = true;
        if (!refused) exchange.start();
    }

    void waitForPush(Http2Transport push) {
        if (barrier == null) barrier = new PushBarrier(session.peer().loop(), this::write);
        barrier.addPush();
        push.pageBarrier = barrier;
    }

    boolean hasStarted() {
        return started;
    }

    /** Gives up on the request, and tells the client why unless a response is under way. */
    void refuse(Failure failure) {
        refused = true;
        if (writer == null) exchange.fail(failure);
        else if (ended) reset(NO_ERROR, failure);
        else if (!writer.isAllQueued()) reset(CANCEL, failure);
        if (body != null) body.fail(failure);
    }

    void checkTimeouts(Duration receiveLimit, Duration sendLimit, long now) {
        boolean blocked = stream.hasUnsent() && stream.sendWindow() <= 0;
        if (sendStall.hasOutlasted(sendLimit, blocked, now)) {
            session.peer().count("connections.send-timeout");
            reset(CANCEL, Failure.clientLeft());
        } else if (body != null && body.hasStalled(receiveLimit, now)) {
            refuse(RequestRules.timedOut());
        } else if (lingering.hasOutlasted(LINGER, ended && (body == null || isRejected()), now)) {
            // This asks the client to stop sending, without harm to the response (RFC 9113, 8.1).
            reset(NO_ERROR, Failure.clientLeft());
        }
    }

    /** The stream is closed, or about to be reset. Returns whether that cut the request short. */
    boolean abandon() {
        boolean answered = writer != null && writer.isAllQueued();
        boolean abandoned = !ended && !answered;
        if (abandoned) end(Failure.clientLeft());
        if (body != null && !body.pipe().isEnded()) body.fail(Failure.clientLeft());
        return abandoned;
    }

    // For the stream.

    @Override
    public void onData(ByteBuf data) {
        if (body != null) body.onData(data);
    }

    @Override
    public void onEnd(@Nullable FieldBlock block) {
        Headers trailers;
        try {
            trailers = block == null ? null : FieldBlocks.trailers(block);
        } catch (Failure failure) {
            refuse(failure);
            return;
        }
        awaitsContinue = false;
        exchange.timeline().mark(Timeline.Step.REQUEST_END);
        if (body != null) body.end(trailers);
    }

    @Override
    public void onWindowUpdate() {
        sendStall.noteProgress();
    }

    @Override
    public void onClosed() {
        boolean abandoned = abandon();
        if (isPush()) session.pushes().onStreamClosed(this);
        else if (abandoned) session.errors().onAbandoned();
        session.checkIdle();
    }

    // For the body and the writer.

    void sendContinue() {
        if (awaitsContinue) inform(100, new Headers());
    }

    /** Called just before the response's last frame is queued. */
    void onResponseComplete() {
        releasePage();
        if (body == null || !stream.isReceiving()) return;
        body.discardRest();
        // A client may well finish its upload after a success, and curl reads no WINDOW_UPDATE after the response.
        if (!isRejected()) session.windows().openFully(stream);
    }

    void onResponseWritten(boolean success) {
        end(success ? null : Failure.clientLeft());
    }

    void reset(Http2Error error, Throwable cause) {
        end(cause);
        session.errors().reset(stream, error);
    }

    // For the exchange.

    @Override
    public Connection connection() {
        return session.peer().connection();
    }

    @Override
    public void inform(int status, Headers headers) {
        if (writer != null || !isWritable() || isPush()) return;
        // Hints have no back-pressure, so a client that lags goes without.
        if (status != 100 && !session.channel().isWritable()) return;
        if (status == 100) awaitsContinue = false;
        session.frames().sender().sendHead(stream, status, headers);
    }

    @Override
    public void send(Response response) {
        // Pushes that are answered at once must be queued first, if they are to go first.
        if (!isPush()) session.pushes().startPromised();
        if (barrier == null || ended) write(response);
        else barrier.pass(response);
    }

    private void write(Response response) {
        if (!isWritable()) {
            decline(response, CANCEL);
        } else if (response.status() < 200) {
            decline(response, HTTP_1_1_REQUIRED);
        } else if (!session.pushes().approve(this, response)) {
            decline(response, CANCEL);
        } else {
            writer = new Http2ResponseWriter(session, this);
            writer.start(response);
        }
    }

    @Override
    public void abort(Failure cause) {
        if (isWritable()) reset(CANCEL, cause);
    }

    @Override
    public boolean push(Request request, boolean critical) {
        return session.pushes().push(this, request, critical);
    }

    @Override
    public @Nullable String detail(String name) {
        return switch (name) {
            case "http2.stream-id", "request-id" -> Integer.toString(stream.id());
            case "request-body-bytes" -> Long.toString(bytesReceived());
            case RECEIVED_PRIORITY ->
                receivedPriority.part(".exclusive") + ":" + receivedPriority.parent() + ":" + receivedPriority.weight();
            case ACTUAL_PRIORITY ->
                stream.priority().parent() + ":" + stream.priority().weight();
            case String _
            when name.startsWith(RECEIVED_PRIORITY) ->
                receivedPriority.part(name.substring(RECEIVED_PRIORITY.length()));
            case String _
            when name.startsWith(ACTUAL_PRIORITY) -> stream.priority().part(name.substring(ACTUAL_PRIORITY.length()));
            default -> null;
        };
    }

    private boolean isRejected() {
        Response response = exchange.outcome().response();
        return refused || (response != null && response.status() >= 400);
    }

    private boolean isWritable() {
        return !ended && !stream.isClosed();
    }

    private void releasePage() {
        if (pageBarrier != null) pageBarrier.onPushDone();
        pageBarrier = null;
    }

    private void decline(Response response, Http2Error error) {
        Failure cause = Failure.clientLeft();
        response.body().close(cause);
        reset(error, cause);
    }

    private void end(@Nullable Throwable cause) {
        if (ended) return;
        ended = true;
        releasePage();
        if (barrier != null) barrier.cancel(cause);
        if (cause != null && writer != null) writer.stop(cause);
        exchange.end(cause);
        session.onExchangeEnd(this, cause == null);
    }
}
