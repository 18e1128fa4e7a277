package d2o.protocol.http1;

import static java.util.Objects.requireNonNull;

import d2o.core.Connection;
import d2o.core.Exchange;
import d2o.core.Timeline;
import d2o.core.Transport;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Version;
import d2o.protocol.http1.Http1ResponseWriter.Delimiter;
import d2o.protocol.wire.RequestRules;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** One request and its response on an HTTP/1 connection. */
final class Http1Transport implements Transport {
    private static final Duration MAX_FIN_DELAY = Duration.ofSeconds(2);

    /** For a response that is under way and has no byte to spare for a probe. */
    private static final Duration MAX_UNPROBED_FIN_DELAY = Duration.ofMillis(250);

    private final Http1Session session;
    private final Http1RequestHead head;
    private final long index;
    private final @Nullable Http1RequestBody body;
    private final Exchange exchange;
    private @Nullable Http1ResponseWriter writer;
    private @Nullable Pipe upgradedStream;
    private @Nullable Runnable closeNotice;
    private int headBytesAhead;
    private boolean awaitsContinue;
    private boolean persistent;
    private boolean upgraded;
    private boolean hijacked;
    private boolean omitsHead;
    private boolean refused;

    Http1Transport(Http1Session session, Http1RequestHead head, long index, long beganAt) {
        this.session = session;
        this.head = head;
        this.index = index;
        this.persistent = head.persistent();
        this.body = head.bodyLength() == 0 ? null : new Http1RequestBody(session, this, head.bodyLength());
        Request request = body == null ? head.request() : head.request().withBody(body.pipe());
        this.awaitsContinue = body != null
                && request.version() == Version.HTTP_1_1
                && RequestRules.expectsContinue(request.headers());
        this.exchange = session.peer().newExchange(this, request);
        exchange.timeline().mark(Timeline.Step.REQUEST_BEGIN, beganAt);
    }

    // For the session.

    /** Parses as much of the body as has arrived before any handler runs, so that none sees what is known to be bad. */
    void start(RequestReader reader) {
        Failure refusal = session.rules().refusal(exchange.originalRequest());
        if (refusal != null) refuse(refusal);
        else feed(reader);
        if (!refused) exchange.start();
    }

    /** Passes on what the client has sent, if there is room, and says whether anything happened. */
    boolean feed(RequestReader reader) {
        if (upgraded) return feedUpgradedStream(reader);
        if (body == null || refused) return false;
        try {
            return body.feed(reader);
        } catch (Failure failure) {
            refuse(failure);
            return true;
        }
    }

    /** Gives up on the request and its connection, and tells the client why unless a response is under way. */
    void refuse(Failure failure) {
        refused = true;
        persistent = false;
        if (writer == null) exchange.fail(failure);
        else if (!writer.isAllQueued()) writer.breakOff(failure);
        if (body != null) body.pipe().fail(failure);
    }

    /** The connection has gone. */
    void abandon(RequestReader reader) {
        Failure cause = Failure.clientLeft();
        if (upgradedStream != null) upgradedStream.end(null);
        if (body != null && !refused) body.keepWhatArrived(reader);
        if (!isAnswered()) {
            if (writer != null) writer.stop(cause);
            exchange.end(cause);
        }
        if (body != null) body.pipe().fail(cause);
    }

    /**
     * Whether a FIN that arrives now means that the client has left. A client that still wants its answer sends the FIN
     * right behind its request.
     *
     * @param followsUnreadBytes whether more has arrived than was parsed, so that the FIN may belong to a later request
     */
    boolean takesFinForLeaving(boolean followsUnreadBytes) {
        if (isAnswered()) return false;
        // A tunnel passes the FIN on (RFC 9110, 9.3.6). A WebSocket has a closing handshake of its own.
        if (upgraded)
            return upgradedStream == null || head.request().headers().hasToken(HttpHeaderNames.UPGRADE, "websocket");
        if (followsUnreadBytes) return false;
        if (hasPassedSince(Timeline.Step.REQUEST_END, MAX_FIN_DELAY)) return true;
        if (writer == null || writer.canProbe()) return false;
        return writer.hasSentDeclaredLength() || hasPassedSince(Timeline.Step.RESPONSE_BEGIN, MAX_UNPROBED_FIN_DELAY);
    }

    /** Closes the connection on a client that is taken to have left. If it has not, it can tell that it lacks something. */
    void breakOff() {
        if (writer != null && writer.endsWithConnection() && !upgraded) session.reset();
        else session.close(false);
    }

    /** Sends a byte that does not change what the response means, if there is one. Every head starts the same way. */
    void probe() {
        if (writer != null) {
            writer.probe();
        } else if (headBytesAhead < ResponseHeadEncoder.START.length()) {
            session.write(session.channel()
                    .alloc()
                    .ioBuffer(1)
                    .writeByte(ResponseHeadEncoder.START.charAt(headBytesAhead++)));
        }
    }

    /** The connection is to close. Returns whether an upgraded stream has sent its own notice of that. */
    boolean closeUpgradedStream() {
        Runnable notice = closeNotice;
        closeNotice = null;
        if (notice != null) notice.run();
        return notice != null;
    }

    void resumeWriting() {
        if (writer != null) writer.resume();
    }

    boolean isAnswered() {
        return writer != null && writer.isAllQueued();
    }

    /** Whether the connection can move on to what comes next: another request, or closing. */
    boolean isFinished() {
        return isAnswered() && (!persistent || !hasBodyToCome());
    }

    boolean isPersistent() {
        return persistent;
    }

    boolean mayStillReceive() {
        return refused || upgraded || hasBodyToCome();
    }

    boolean hasBodyToCome() {
        return body != null && !body.pipe().isEnded();
    }

    boolean isBodyTooSlow() {
        return body != null && !refused && body.isTooSlow(exchange);
    }

    boolean isWaitingForBody() {
        return body != null && body.isAwaited();
    }

    // For the body.

    void sendContinue() {
        if (awaitsContinue) inform(100, new Headers());
    }

    void onBodyEnd() {
        awaitsContinue = false;
        exchange.timeline().mark(Timeline.Step.REQUEST_END);
    }

    // For the exchange.

    @Override
    public Connection connection() {
        return session.peer().connection();
    }

    @Override
    public void inform(int status, Headers headers) {
        Channel channel = session.channel();
        if (writer != null || head.request().version() == Version.HTTP_1_0) return;
        // Hints have no back-pressure, so a client that lags goes without.
        if (status != 100 && !channel.isWritable()) return;
        if (status == 100) awaitsContinue = false;
        ByteBuf interim =
                ResponseHeadEncoder.openHead(status, headers).endLine().toBuffer(channel.alloc(), 0);
        session.write(interim.skipBytes(takeHeadBytesAhead()));
    }

    @Override
    public void send(Response response) {
        int status = response.status();
        upgraded = hijacked
                || status == 101
                || (status / 100 == 2 && head.request().method().equals("CONNECT"));
        Delimiter delimiter = delimiter(response);
        persistent = persistent && delimiter != Delimiter.CLOSE && mayPersistAfter(response);
        writer = new Http1ResponseWriter(session, exchange, delimiter);
        if (omitsHead && status == 101) writer.startWithoutHead(response.body(), takeHeadBytesAhead());
        else writer.start(response, connectionOption(status), takeHeadBytesAhead());
        if (upgraded) session.advanceSoon();
        else if (upgradedStream != null) upgradedStream.end(null);
    }

    @Override
    public void abort(Failure cause) {
        if (closeUpgradedStream()) session.close(true);
        else session.reset();
    }

    @Override
    public void onShutdown(Runnable notice) {
        closeNotice = notice;
        if (session.isDraining()) closeUpgradedStream();
    }

    @Override
    public @Nullable Body takeUpgradedStream() {
        return head.upgradable() ? openUpgradedStream() : null;
    }

    @Override
    public boolean canHijack() {
        return true;
    }

    @Override
    public @Nullable Body hijack(boolean sendsHead) {
        Body stream = openUpgradedStream();
        if (stream != null) {
            hijacked = true;
            omitsHead = !sendsHead;
        }
        return stream;
    }

    private @Nullable Body openUpgradedStream() {
        if (upgradedStream != null || writer != null || exchange.isEnded()) return null;
        upgradedStream = new Pipe(Body.UNKNOWN_LENGTH, new Pipe.Source() {
            @Override
            public void demand() {
                session.advance();
            }

            @Override
            public void closed(@Nullable Throwable cause) {
                session.advanceSoon();
            }
        });
        exchange.onEnd(() -> requireNonNull(upgradedStream).end(null));
        return upgradedStream;
    }

    @Override
    public @Nullable String detail(String name) {
        return switch (name) {
            case "http1.request-index", "request-id" -> Long.toString(index);
            case "request-header-bytes" -> Integer.toString(head.size());
            case "request-body-bytes" -> Long.toString(body == null ? 0 : body.received());
            case "response-header-bytes" -> writer == null ? null : Integer.toString(writer.headBytes());
            default -> null;
        };
    }

    private boolean hasPassedSince(Timeline.Step step, Duration time) {
        long now = System.nanoTime();
        return now - exchange.timeline().at(step).orElse(now) > time.toNanos();
    }

    private int takeHeadBytesAhead() {
        int sent = headBytesAhead;
        headBytesAhead = 0;
        return sent;
    }

    private boolean feedUpgradedStream(RequestReader reader) {
        if (reader.unreadBytes() == 0) {
            if (!session.isHalfClosed() || upgradedStream == null || upgradedStream.isEnded()) return false;
            upgradedStream.end(null);
            return true;
        }
        if (upgradedStream == null) reader.takeUnread().release();
        else if (upgradedStream.queuedBytes() == 0) upgradedStream.write(reader.takeUnread());
        else return false;
        return true;
    }

    private Delimiter delimiter(Response response) {
        if (upgraded) return Delimiter.CLOSE;
        if (response.body().length() >= 0) return Delimiter.LENGTH;
        return head.request().version() == Version.HTTP_1_1 ? Delimiter.LAST_CHUNK : Delimiter.CLOSE;
    }

    private boolean mayPersistAfter(Response response) {
        if (session.isDraining() || response.headers().hasToken("connection", "close")) return false;
        // What follows a refused CONNECT may have been meant for the tunnel.
        if (head.request().method().equals("CONNECT")) return false;
        if (body == null || !hasBodyToCome()) return true;
        // A client that got no 100 may send its body or skip it, so nobody knows where the next request starts.
        return !awaitsContinue && (response.status() < 400 || body.isWorthDiscarding());
    }

    private @Nullable CharSequence connectionOption(int status) {
        if (status == 101) return HttpHeaderValues.UPGRADE;
        if (upgraded && !hijacked) return null;
        if (!persistent) return HttpHeaderValues.CLOSE;
        return head.request().version() == Version.HTTP_1_0 ? HttpHeaderValues.KEEP_ALIVE : null;
    }
}
