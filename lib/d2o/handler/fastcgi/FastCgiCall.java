package d2o.handler.fastcgi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import d2o.core.Fetcher;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Pipe;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Deadline;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import java.io.FileNotFoundException;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** One request to an application, from the connect to the last record of the response. */
final class FastCgiCall implements Fetcher.Call, Pipe.Source {
    private static final int MAX_QUEUED_BYTES = 128 * 1024;
    private static final int MAX_DISCARDED_BYTES = 1 << 20;

    private enum State {
        AWAITING_HEAD,
        RELAYING,
        /** Nobody wants the content, as after HEAD, but the application is given the time to finish its work. */
        DISCARDING,
        DONE
    }

    private final Loop loop;
    private final FastCgiBackend backend;
    private final byte[] requestHead;
    private final Request request;
    private final Fetcher.Listener listener;
    private final Deadline deadline;
    private final CgiResponseParser head = new CgiResponseParser();

    private State state = State.AWAITING_HEAD;
    private @Nullable Future<Channel> dial;
    private @Nullable FastCgiConnection connection;
    private @Nullable StdinSender upload;
    private @Nullable Pipe content;
    private long contentBytes;
    private long discardedBytes;
    private boolean mayRetry;

    FastCgiCall(Loop loop, FastCgiBackend backend, byte[] requestHead, Request request, Fetcher.Listener listener) {
        this.loop = loop;
        this.backend = backend;
        this.requestHead = requestHead;
        this.request = request;
        this.listener = listener;
        this.deadline = new Deadline(loop, this::onTimeout);
    }

    void start() {
        FastCgiConnection idle = backend.takeIdle(loop);
        if (idle == null) dial();
        else idle.whenReady(ready -> reuse(idle, ready));
    }

    private void reuse(FastCgiConnection idle, boolean ready) {
        if (state == State.DONE) {
            idle.close();
            return;
        }
        if (!ready) {
            dial();
            return;
        }
        // The application may be closing this connection just now.
        mayRetry = request.isIdempotent() && !request.hasBody();
        send(idle);
    }

    /** Borrows {@code bytes}. */
    void onRecord(int type, ByteBuf bytes) {
        mayRetry = false;
        try {
            switch (type) {
                case Records.STDOUT -> onOutput(bytes);
                case Records.STDERR -> logErrors(bytes.toString(UTF_8).strip());
                case Records.END_REQUEST -> onEnd(bytes);
                default -> throw new ProtocolException("it sent a record of type " + type);
            }
        } catch (ProtocolException e) {
            fail(503, "invalid response", String.valueOf(e.getMessage()));
        }
        updateTimer();
    }

    void onWritabilityChanged() {
        requireNonNull(upload).run();
    }

    void onBroken(String reason) {
        if (mayRetry) {
            mayRetry = false;
            connection = null;
            dial();
        } else {
            fail(503, "connection failure", reason);
        }
    }

    /** Runs the timer while it is the application that is being waited for. */
    void updateTimer() {
        if (state == State.DONE || state == State.DISCARDING || connection == null) return;
        boolean waitsForClient = !connection.channel().config().isAutoRead()
                || requireNonNull(upload).waitsForProducer();
        if (waitsForClient) deadline.stop();
        else deadline.restart(backend.ioTimeout());
    }

    void fail(Failure failure) {
        switch (finish(false)) {
            case AWAITING_HEAD -> listener.onFailure(failure);
            case RELAYING -> requireNonNull(content).fail(failure);
            case DISCARDING, DONE -> {}
        }
    }

    /** Once there is a response, its body decides, unless the application still waits for input that will never come. */
    @Override
    public void cancel() {
        if (state == State.AWAITING_HEAD) finish(false);
        else if (upload != null && !upload.isComplete()) fail(Failure.clientLeft());
    }

    @Override
    public void demand() {
        setReading(true);
        updateTimer();
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        if (state != State.RELAYING) return;
        if (cause == null) discardTheRest();
        else finish(false);
    }

    private void dial() {
        deadline.restart(backend.ioTimeout());
        Future<Channel> attempt = backend.dial(loop);
        dial = attempt;
        attempt.addListener(_ -> {
            if (!attempt.isSuccess()) fail(503, "connection failure", describe(attempt.cause()));
            else if (state == State.DONE) attempt.getNow().close();
            else send(FastCgiConnection.over(attempt.getNow()));
        });
    }

    private void send(FastCgiConnection over) {
        connection = over;
        upload = new StdinSender(this, over.channel(), request.body());
        over.serve(this);
        over.channel().write(Unpooled.wrappedBuffer(requestHead));
        upload.run();
    }

    private void onOutput(ByteBuf bytes) throws ProtocolException {
        if (state == State.AWAITING_HEAD && head.read(bytes)) respond();
        if (state == State.RELAYING && bytes.isReadable()) {
            Pipe pipe = requireNonNull(content);
            contentBytes += bytes.readableBytes();
            pipe.write(bytes.retainedSlice());
            if (pipe.queuedBytes() > MAX_QUEUED_BYTES) setReading(false);
        } else if (state == State.DISCARDING) {
            discardedBytes += bytes.readableBytes();
            if (discardedBytes > MAX_DISCARDED_BYTES) finish(false);
        }
    }

    private void respond() {
        Body body;
        if (request.isHead()
                || FastCgiHandler.localRedirect(head.headers()) != null
                || !Response.allowsContent(head.status())) {
            body = Body.omitted(head.contentLength());
            discardTheRest();
        } else {
            content = new Pipe(head.contentLength(), this);
            body = content;
            state = State.RELAYING;
        }
        listener.onResponse(new Response(head.status(), head.headers().removeHopByHop(), body));
    }

    private void onEnd(ByteBuf ending) throws ProtocolException {
        if (ending.readableBytes() < Records.FIXED_CONTENT_BYTES)
            throw new ProtocolException("its last record is short");
        int status = ending.getUnsignedByte(ending.readerIndex() + Records.PROTOCOL_STATUS_AT);
        if (status != Records.REQUEST_COMPLETE) {
            fail(503, "request refused", refusal(status));
            return;
        }
        if (state == State.AWAITING_HEAD) throw new ProtocolException("it ended its response within the headers");
        if (state == State.RELAYING && contentBytes < head.contentLength()) {
            throw new ProtocolException("it sent " + contentBytes + " of " + head.contentLength() + " bytes");
        }
        if (finish(requireNonNull(upload).isComplete()) == State.RELAYING)
            requireNonNull(content).end(null);
    }

    private void discardTheRest() {
        state = State.DISCARDING;
        setReading(true);
        deadline.restart(backend.ioTimeout());
    }

    private void setReading(boolean reading) {
        if (connection != null) connection.channel().config().setAutoRead(reading);
    }

    private void logErrors(String text) {
        if (!text.isEmpty()) listener.onWarning("FastCGI " + backend.name() + ": " + text);
    }

    private void onTimeout() {
        String summary = connection == null ? "connection timeout" : "I/O timeout";
        fail(504, summary, "no progress for " + backend.ioTimeout().toMillis() + " ms");
    }

    private void fail(int status, String summary, String reason) {
        fail(Failure.upstream(status, summary, "FastCGI " + backend.name() + ": " + summary + " (" + reason + ")"));
    }

    /** Lets go of everything, and returns the state until now. */
    private State finish(boolean reusable) {
        State former = state;
        state = State.DONE;
        deadline.cancel();
        FastCgiConnection used = connection;
        connection = null;
        if (used != null && reusable) backend.offer(loop, used);
        else if (used != null) used.close();
        if (dial != null) dial.cancel(false);
        if (upload != null) upload.stop();
        else request.body().close(null);
        return former;
    }

    private static String refusal(int protocolStatus) {
        return switch (protocolStatus) {
            case Records.CANNOT_MULTIPLEX -> "it is still busy with another request on this connection";
            case Records.OVERLOADED -> "it is overloaded";
            case Records.UNKNOWN_ROLE -> "it is not a responder";
            default -> "protocol status " + protocolStatus;
        };
    }

    private static String describe(Throwable cause) {
        return cause instanceof FileNotFoundException ? "no such socket" : String.valueOf(cause.getMessage());
    }
}
