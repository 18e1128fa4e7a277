package d2o.client;

import d2o.core.ForwardedHeaders;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pump;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sends a request's body, and keeps the start of it for as long as the request may have to be sent again. */
final class RequestBodySender implements Pump.Sink {
    private static final int MAX_KEPT_BYTES = 256 << 10;

    private final ClientCall call;
    private final Pump pump;
    private final long length;
    private @Nullable ClientStream stream;

    /** All that has been read; null once that is no longer so. */
    private @Nullable List<ByteBuf> kept = new ArrayList<>(0);

    private long bytesRead;
    private boolean ended;
    private @Nullable Headers trailers;

    /** Takes ownership of {@code body}, and leaves it unread until {@link #sendTo}. */
    RequestBodySender(ClientCall call, Body body) {
        this.call = call;
        this.pump = new Pump(body, this);
        this.length = body.length();
    }

    long length() {
        return length;
    }

    /** Sends the body from its start. */
    void sendTo(ClientStream stream, boolean keep) {
        this.stream = stream;
        if (kept != null) kept.forEach(chunk -> stream.sendData(chunk.retainedDuplicate()));
        if (!keep) forget();
        if (length == 0 && !ended) pump.onEnd(null);
        else if (ended) finish(stream);
        else pump.run();
    }

    void resume() {
        if (stream != null) pump.run();
    }

    /** Leaves the stream, and says whether another can still get the whole body. */
    boolean rewind() {
        stream = null;
        return kept != null;
    }

    /** The request will not be sent again. */
    void forget() {
        if (kept != null) kept.forEach(ByteBuf::release);
        kept = null;
    }

    boolean isSent() {
        return ended && stream != null;
    }

    /** Whether it is the body's producer, and not the backend, that is being waited for. */
    boolean isStarved() {
        return !ended && isReady();
    }

    void close(@Nullable Throwable cause) {
        stream = null;
        forget();
        pump.stop(cause);
    }

    @Override
    public boolean isReady() {
        return stream != null && stream.isWritable() && !awaitsConfirmation(stream);
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        if (bytesRead >= MAX_KEPT_BYTES && stream != null) forget();
        bytesRead += chunk.readableBytes();
        call.onBodyRead(chunk.readableBytes());
        if (length >= 0 && bytesRead > length) {
            chunk.release();
            onError(Failure.internal("the request body is longer than its stated " + length + " bytes"));
            return;
        }
        if (kept != null) kept.add(chunk.retainedDuplicate());
        if (stream != null) stream.sendData(chunk);
        else chunk.release();
    }

    @Override
    public void onPause() {
        ClientStream current = stream;
        if (current == null) return;
        if (awaitsConfirmation(current)) current.confirm();
        current.flush();
        call.watch();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        if (bytesRead < length) {
            onError(Failure.internal("the request body ended after " + bytesRead + " of " + length + " bytes"));
            return;
        }
        ended = true;
        // Some backends merge trailers into the headers, where these could pass for a proxy's word.
        this.trailers = trailers == null ? null : trailers.copy().removeIf(ForwardedHeaders::isClaim);
        if (stream != null) finish(stream);
    }

    @Override
    public void onError(Throwable cause) {
        call.fail(Failure.of(cause));
    }

    /** To read on would be to lose the start of a body that the backend may still refuse unseen. */
    private boolean awaitsConfirmation(ClientStream stream) {
        return kept != null && bytesRead >= MAX_KEPT_BYTES && stream.mayBeRefused();
    }

    private void finish(ClientStream stream) {
        if (length != 0) stream.sendEnd(trailers);
        stream.flush();
        call.onRequestSent();
    }
}
