package d2o.client;

import d2o.client.CallTimer.Awaited;
import d2o.core.Fetcher;
import d2o.core.Timeline.Step;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** The states of one request to an origin, on any protocol, from its wait for a connection to its last byte. */
final class ClientCall implements Fetcher.Call, Pipe.Source {
    private enum State {
        CONNECTING,
        AWAITING_CONTINUE,
        AWAITING_RESPONSE,
        RECEIVING,
        TUNNELLING,
        DONE
    }

    private final ConnectionPools pools;
    private final Url origin;
    private final Request request;
    private final ClientOptions options;
    private final Fetcher.Listener listener;
    private final CallTimer timer;
    private final ResponseDelivery response;
    private final ResendRules resend = new ResendRules();
    private final CallTraffic traffic = new CallTraffic();
    private RequestBodySender upload;
    private State state = State.CONNECTING;
    private @Nullable ConnectionPool pool;
    private @Nullable ClientStream stream;
    private boolean starting;

    ClientCall(ConnectionPools pools, Url origin, Request request, ClientOptions options, Fetcher.Listener listener) {
        this.pools = pools;
        this.origin = origin;
        this.request = request;
        this.options = options;
        this.listener = listener;
        this.timer = new CallTimer(pools.loop(), options, this::onTimeout);
        this.response = new ResponseDelivery(listener, this);
        this.upload = new RequestBodySender(this, request.body());
    }

    void start() {
        starting = true;
        listener.onStep(Step.UPSTREAM_BEGIN);
        String fault = RequestHeadRules.fault(request);
        if (fault == null) connect();
        else fail(Failure.internal("cannot send a request with a malformed " + fault + " to " + origin.origin()));
        starting = false;
    }

    @Override
    public void cancel() {
        if (response.isConcluded()) return;
        Failure cause = Failure.clientLeft();
        abort(cause);
        response.cancel(cause);
    }

    @Override
    public @Nullable String logVariable(String name) {
        return switch (name) {
            case "proxy.backend" -> origin.origin();
            case "proxy.tries" -> "1";
            default -> traffic.logVariable(name);
        };
    }

    // For pools.

    ClientOptions options() {
        return options;
    }

    boolean needsFreshConnection() {
        return resend.needsFreshConnection()
                || options.tunnelGate != null
                || (options.keepalive.isZero() && options.http2Ratio == 0);
    }

    // For streams.

    void onStream(ClientStream stream, boolean usedConnection) {
        this.stream = stream;
        if (stream instanceof Http2CallStream http2) listener.onHttp2Stream(http2.id());
        pool = null;
        resend.onSending(request, usedConnection);
        listener.onStep(Step.UPSTREAM_REQUEST_BEGIN);
        state = State.AWAITING_CONTINUE;
        traffic.sentHead(stream.channel(), request);
        stream.sendHead(request, upload.length());
        if (state != State.AWAITING_CONTINUE) return;
        if (upload.length() != 0 && request.headers().hasToken("expect", "100-continue")) {
            timer.restart(Awaited.CONTINUE);
            stream.flush();
        } else {
            sendBody();
        }
    }

    void onWritable() {
        upload.resume();
    }

    void onInformational(int status, Headers headers) {
        resend.onHeardFromBackend();
        if (!response.countInformational()) return;
        if (status == 100 && state == State.AWAITING_CONTINUE) sendBody();
        updateTimer();
        if (!response.isConcluded()) listener.onInformational(status, headers);
    }

    /** @param length as the response states it, even in answer to HEAD */
    void onHead(int status, Headers headers, long length) {
        boolean bodyIsWanted = state == State.AWAITING_CONTINUE && status < 300;
        if (bodyIsWanted) sendBody();
        if (state == State.DONE) return;
        state = State.RECEIVING;
        traffic.receivedHead(headers);
        listener.onStep(Step.UPSTREAM_RESPONSE_BEGIN);
        upload.stopKeeping();
        if (!Response.allowsContent(status)) response.beginWithout(status, headers, Body.EMPTY);
        else if (request.isHead()) response.beginWithout(status, headers, Body.omitted(length));
        else response.begin(status, headers, length);
        upload.resume();
    }

    /** The response has turned the stream into two plain streams of bytes, which take the place of the two bodies. */
    void onTunnel(int status, Headers headers) {
        ClientStream tunnel = stream;
        Body outgoing = listener.onTunnel();
        listener.onStep(Step.UPSTREAM_RESPONSE_BEGIN);
        if (outgoing == null || tunnel == null) {
            response.beginWithout(status, headers, Body.EMPTY);
            abort(null);
            response.flush();
            return;
        }
        state = State.TUNNELLING;
        response.begin(status, headers, Body.UNKNOWN_LENGTH);
        upload.close(null);
        upload = new RequestBodySender(this, outgoing);
        response.flush();
        if (state == State.TUNNELLING) upload.sendTo(tunnel, false);
    }

    /** Takes ownership of {@code chunk}. Returns whether there is room for more. */
    boolean onData(ByteBuf chunk) {
        if (response.hasContent()) traffic.receivedBody(chunk.readableBytes());
        response.write(chunk);
        return response.queuedBytes() < options.readAhead;
    }

    /** The input at hand is used up, and the response is not complete. */
    void onPause() {
        if (!response.hasContent()) return;
        response.flush();
        updateTimer();
    }

    /** The response is complete, and its stream may serve another call even before {@link #onEnd}. */
    void leaveStream() {
        stream = null;
        upload.leaveStream();
    }

    void onEnd(@Nullable Headers trailers) {
        if (response.isShort()) {
            onBroken(Fault.BROKEN, "the response is shorter than its content-length");
            return;
        }
        listener.onStep(Step.UPSTREAM_END);
        finish(null);
        response.end(trailers);
    }

    /** See {@link ResendRules#allowsAfterRefusal}. */
    void onRefused(String reason, boolean othersServed) {
        resendOrFail(resend.allowsAfterRefusal(othersServed), reason);
    }

    /** The connection has closed before any of the response came. */
    void onClosedEarly(String reason) {
        resendOrFail(resend.allowsAfterClose(), reason);
    }

    void onBroken(Fault fault, String reason) {
        fail(fault.at(origin.origin(), reason));
    }

    // For the upload.

    void onBodyRead(int bytes) {
        traffic.sentBody(bytes);
    }

    void onRequestSent() {
        if (state != State.TUNNELLING) listener.onStep(Step.UPSTREAM_REQUEST_END);
        updateTimer();
    }

    /** Something has moved: restarts the timer if it is the backend that we now wait for, and stops it if not. */
    void updateTimer() {
        switch (state) {
            case AWAITING_RESPONSE -> {
                if (upload.waitsForProducer()) timer.stop();
                else if (upload.isSent() && !response.hasHadInformational()) timer.restart(Awaited.FIRST_BYTE);
                else timer.restart(Awaited.PROGRESS);
            }
            case RECEIVING, TUNNELLING -> {
                if (response.waitsForReader()) timer.stop();
                else timer.restart(state == State.TUNNELLING ? Awaited.TUNNEL_TRAFFIC : Awaited.PROGRESS);
            }
            case CONNECTING, AWAITING_CONTINUE, DONE -> {}
        }
    }

    void fail(Failure failure) {
        if (state == State.DONE) return;
        abort(failure);
        if (starting && !response.hasContent()) pools.loop().execute(() -> response.fail(failure));
        else response.fail(failure);
    }

    // For the response's body.

    @Override
    public void demand() {
        updateTimer();
    }

    @Override
    public void consumed(int bytes) {
        if (stream != null) stream.consumed(bytes, response.queuedBytes());
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        abort(cause);
    }

    private void connect() {
        state = State.CONNECTING;
        listener.onStep(Step.UPSTREAM_CONNECT);
        ConnectionPool chosen = pools.poolFor(origin, request, options);
        pool = chosen;
        chosen.admit(this);
        if (state == State.CONNECTING) timer.restart(Awaited.CONNECTION);
    }

    private void sendBody() {
        state = State.AWAITING_RESPONSE;
        if (stream != null) upload.sendTo(stream, resend.mayBeStale() || stream.mayBeRefused());
    }

    private void resendOrFail(boolean allowed, String reason) {
        leaveStream();
        boolean unanswered = state == State.AWAITING_CONTINUE || state == State.AWAITING_RESPONSE;
        if (allowed && unanswered && !pools.isClosed() && upload.canRewind()) connect();
        else onBroken(Fault.BROKEN, reason);
    }

    private void onTimeout(Awaited awaited) {
        if (state == State.AWAITING_CONTINUE) {
            sendBody();
            return;
        }
        if (stream != null) stream.onTimeout();
        onBroken(awaited.fault, timer.describeTimeout());
    }

    private void abort(@Nullable Throwable cause) {
        ClientStream current = stream;
        finish(cause);
        if (current != null) current.abort();
    }

    private void finish(@Nullable Throwable cause) {
        if (state == State.DONE) return;
        state = State.DONE;
        stream = null;
        timer.cancel();
        ConnectionPool waitedFor = pool;
        pool = null;
        if (waitedFor != null) waitedFor.withdraw(this);
        upload.close(cause);
        if (listener instanceof Client.CompletionListener completion) completion.onBackendDone(cause);
    }
}
