package d2o.client;

import d2o.client.Client.Failover;
import d2o.core.Fetcher;
import d2o.core.Fetcher.Listener;
import d2o.core.Timeline.Step;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.Deadline;
import io.netty.buffer.ByteBuf;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The life of one request to a backend, on any protocol: its timeouts, its retries and its response. */
final class ClientCall implements Fetcher.Call, Pipe.Source {
    private static final int MAX_RETRIES = 16;
    private static final int MAX_INFORMATIONAL = 32;

    /** Some backends ignore {@code expect}, and wait for the body (RFC 9110, 10.1.1). */
    private static final Duration CONTINUE_PATIENCE = Duration.ofSeconds(1);

    private enum State {
        CONNECTING,
        AWAITING_CONTINUE,
        AWAITING_RESPONSE,
        RECEIVING,
        TUNNELLING,
        DONE
    }

    private final ConnectionPools pools;
    private final ClientOptions options;
    private final Listener listener;
    private final Deadline deadline;
    private final CallTraffic traffic = new CallTraffic();
    private Url origin;
    private Request request;
    private RequestBodySender upload;
    private State state = State.CONNECTING;
    private @Nullable ConnectionPool pool;
    private @Nullable ClientStream stream;
    private @Nullable Pipe download;

    /** Held back until the input at hand is used up, so that a short body is whole when the listener sees it. */
    private @Nullable Response unannounced;

    private boolean starting;
    private boolean listening = true;
    private boolean mayBeStale;
    private boolean metStaleConnection;
    private int retries;
    private int informational;

    ClientCall(ConnectionPools pools, Url origin, Request request, ClientOptions options, Listener listener) {
        this.pools = pools;
        this.origin = origin;
        this.request = request;
        this.options = options;
        this.listener = listener;
        this.deadline = new Deadline(pools.loop(), this::timeOut);
        this.upload = new RequestBodySender(this, request.body());
    }

    void start() {
        starting = true;
        listener.onStep(Step.UPSTREAM_BEGIN);
        connect();
        starting = false;
    }

    @Override
    public void cancel() {
        if (!listening) return;
        listening = false;
        Failure cause = Failure.clientLeft();
        abort(cause);
        if (unannounced != null) unannounced.body().close(cause);
        unannounced = null;
    }

    @Override
    public @Nullable String logVariable(String name) {
        return traffic.logVariable(name);
    }

    // For pools.

    ClientOptions options() {
        return options;
    }

    boolean needsFreshConnection() {
        return metStaleConnection
                || options.tunnelGate != null
                || (options.keepalive.isZero() && options.http2Ratio == 0);
    }

    void onUnreachable(Fault fault, String reason) {
        if (state == State.DONE) return;
        Failure failure = fault.at(origin.origin(), reason);
        leavePool();
        Failover failover = listener instanceof Client.FailoverListener other ? other.onUnreachable(failure) : null;
        if (failover == null || state == State.DONE) {
            fail(failure);
            return;
        }
        origin = failover.origin();
        request = failover.request();
        connect();
    }

    // For streams.

    void onStream(ClientStream stream, boolean usedConnection) {
        this.stream = stream;
        if (stream instanceof Http2CallStream http2) listener.onHttp2Stream(http2.id());
        pool = null;
        mayBeStale = usedConnection && !metStaleConnection && request.isIdempotent();
        listener.onStep(Step.UPSTREAM_REQUEST_BEGIN);
        state = State.AWAITING_CONTINUE;
        traffic.sentHead(stream.channel(), request);
        stream.sendHead(request, upload.length());
        if (state != State.AWAITING_CONTINUE) return;
        if (upload.length() != 0 && request.headers().hasToken("expect", "100-continue")) {
            deadline.restart(CONTINUE_PATIENCE);
            stream.flush();
        } else {
            sendBody();
        }
    }

    void onWritable() {
        upload.resume();
    }

    void onInformational(int status, Headers headers) {
        mayBeStale = false;
        if (++informational > MAX_INFORMATIONAL) return;
        if (status == 100 && state == State.AWAITING_CONTINUE) sendBody();
        watch();
        if (listening) listener.onInformational(status, headers);
    }

    /** @param length as the response states it, even in answer to HEAD */
    void onHead(int status, Headers headers, long length) {
        boolean bodyIsWanted = state == State.AWAITING_CONTINUE && status < 300;
        if (bodyIsWanted) sendBody();
        if (state == State.DONE) return;
        state = State.RECEIVING;
        traffic.receivedHead(headers);
        listener.onStep(Step.UPSTREAM_RESPONSE_BEGIN);
        upload.forget();
        Body body;
        if (!Response.allowsContent(status)) body = Body.EMPTY;
        else if (request.isHead()) body = Body.omitted(length);
        else body = download = new Pipe(length, this);
        unannounced = new Response(status, headers, body);
        upload.resume();
    }

    /** The response has turned the stream into two plain streams of bytes. */
    void onTunnel(int status, Headers headers) {
        ClientStream tunnel = stream;
        Body outgoing = listener.onTunnel();
        listener.onStep(Step.UPSTREAM_RESPONSE_BEGIN);
        if (outgoing == null || tunnel == null) {
            unannounced = new Response(status, headers, Body.EMPTY);
            abort(null);
            announce();
            return;
        }
        state = State.TUNNELLING;
        download = new Pipe(Body.UNKNOWN_LENGTH, this);
        unannounced = new Response(status, headers, download);
        upload.close(null);
        upload = new RequestBodySender(this, outgoing);
        announce();
        if (state == State.TUNNELLING) upload.sendTo(tunnel, false);
    }

    /** Takes ownership of {@code chunk}. Returns whether there is room for more. */
    boolean onData(ByteBuf chunk) {
        if (download == null) {
            chunk.release();
            return true;
        }
        traffic.receivedBody(chunk.readableBytes());
        download.write(chunk);
        return download.queuedBytes() < options.readAhead;
    }

    /** The input at hand is used up, and the response is not complete. */
    void onPause() {
        if (download == null) return;
        announce();
        watch();
    }

    /** The response is complete, and its stream may serve another call even before {@link #onEnd}. */
    void leaveStream() {
        stream = null;
        upload.rewind();
    }

    void onEnd(@Nullable Headers trailers) {
        if (download != null && traffic.responseBody() < download.length()) {
            onBroken(Fault.BROKEN, "the response is shorter than its content-length");
            return;
        }
        listener.onStep(Step.UPSTREAM_END);
        finish(null);
        if (download != null) {
            download.end(trailers);
            // A gRPC error is a response that ends with its headers, and must reach the client as one.
            boolean empty = traffic.responseBody() == 0 && trailers == null;
            if (empty && unannounced != null) unannounced = unannounced.withBody(Body.EMPTY);
        }
        announce();
    }

    /**
     * The backend never began this request, so any request can be sent again.
     *
     * @param othersServed if so, the queue is moving, and this does not count as a retry
     */
    void onRefused(String reason, boolean othersServed) {
        retryOr(reason, othersServed || retries++ < MAX_RETRIES);
    }

    /** The connection went before any of the response came. If it was an old one, the backend may just have tired. */
    void onClosedEarly(String reason) {
        metStaleConnection = true;
        retryOr(reason, mayBeStale);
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
        watch();
    }

    /** Something has moved: restarts the timer if it is the backend that we now wait for, and stops it if not. */
    void watch() {
        switch (state) {
            case AWAITING_RESPONSE -> {
                if (upload.isStarved()) deadline.stop();
                else deadline.restart(awaitsFirstByte() ? options.firstByteTimeout : options.ioTimeout);
            }
            case RECEIVING, TUNNELLING -> {
                if (download != null && !download.hasDemand()) deadline.stop();
                else deadline.restart(state == State.TUNNELLING ? options.tunnelTimeout : options.ioTimeout);
            }
            case CONNECTING, AWAITING_CONTINUE, DONE -> {}
        }
    }

    void fail(Failure failure) {
        if (state == State.DONE) return;
        abort(failure);
        if (download != null) {
            download.fail(failure);
            announce();
        } else if (starting) {
            pools.loop().execute(() -> report(failure));
        } else {
            report(failure);
        }
    }

    // For the response's body.

    @Override
    public void demand() {
        watch();
    }

    @Override
    public void consumed(int bytes) {
        if (stream != null && download != null) stream.consumed(bytes, download.queuedBytes());
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        abort(cause);
    }

    private void connect() {
        String fault = RequestHeadRules.fault(request);
        if (fault != null) {
            fail(Failure.internal("cannot send a request with a malformed " + fault + " to " + origin.origin()));
            return;
        }
        state = State.CONNECTING;
        listener.onStep(Step.UPSTREAM_CONNECT);
        ConnectionPool chosen = pools.poolFor(origin, request, options);
        pool = chosen;
        chosen.admit(this);
        if (state == State.CONNECTING) deadline.restart(options.connectTimeout);
    }

    private void sendBody() {
        state = State.AWAITING_RESPONSE;
        if (stream != null) upload.sendTo(stream, mayBeStale || stream.mayBeRefused());
    }

    private void retryOr(String reason, boolean safe) {
        stream = null;
        boolean unanswered = state == State.AWAITING_CONTINUE || state == State.AWAITING_RESPONSE;
        if (safe && unanswered && !pools.isClosed() && upload.rewind()) connect();
        else onBroken(Fault.BROKEN, reason);
    }

    private boolean awaitsFirstByte() {
        return upload.isSent() && informational == 0;
    }

    private void timeOut() {
        if (stream != null && state != State.AWAITING_CONTINUE) stream.onTimeout();
        switch (state) {
            case CONNECTING -> onUnreachable(Fault.CONNECT_TIMEOUT, after(options.connectTimeout));
            case AWAITING_CONTINUE -> sendBody();
            case AWAITING_RESPONSE -> {
                if (awaitsFirstByte()) onBroken(Fault.FIRST_BYTE_TIMEOUT, after(options.firstByteTimeout));
                else onBroken(Fault.IO_TIMEOUT, after(options.ioTimeout));
            }
            case RECEIVING -> onBroken(Fault.IO_TIMEOUT, after(options.ioTimeout));
            case TUNNELLING -> onBroken(Fault.IO_TIMEOUT, after(options.tunnelTimeout));
            case DONE -> {}
        }
    }

    private static String after(Duration limit) {
        return "after " + limit.toMillis() + " ms";
    }

    private void announce() {
        Response response = unannounced;
        if (response == null) return;
        unannounced = null;
        listening = false;
        listener.onResponse(response);
    }

    private void report(Failure failure) {
        if (!listening) return;
        listening = false;
        listener.onFailure(failure);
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
        deadline.cancel();
        leavePool();
        upload.close(cause);
    }

    private void leavePool() {
        ConnectionPool current = pool;
        pool = null;
        if (current != null) current.withdraw(this);
    }
}
