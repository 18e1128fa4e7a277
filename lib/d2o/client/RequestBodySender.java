package d2o.client;

import d2o.body.RewindableBody;
import d2o.core.ForwardedHeaders;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pump;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** Sends a request's body, and again from its start if the call moves to another stream. */
final class RequestBodySender implements Pump.Sink {
    private final ClientCall call;
    private final RewindableBody body;
    private final long length;
    private @Nullable ClientStream stream;
    private @Nullable Pump pump;
    private long bytesRead;
    private boolean ended;

    /** Takes ownership of {@code body}, and leaves it unread until {@link #sendTo}. */
    RequestBodySender(ClientCall call, Body body) {
        this.call = call;
        this.body = new RewindableBody(body);
        this.length = body.length();
    }

    long length() {
        return length;
    }

    /** @param keep whether another stream may come to need the body */
    void sendTo(ClientStream stream, boolean keep) {
        this.stream = stream;
        bytesRead = 0;
        ended = false;
        if (length != 0) pump = new Pump(body.open(), this);
        if (!keep) body.stopKeeping();
        if (pump == null) onEnd(null);
        else pump.run();
    }

    void resume() {
        if (pump != null) pump.run();
    }

    void leaveStream() {
        stop(null);
    }

    boolean canRewind() {
        return body.canRewind();
    }

    /** The request will not be sent again. */
    void stopKeeping() {
        body.stopKeeping();
    }

    boolean isSent() {
        return ended && stream != null;
    }

    /** Whether it is the body's producer, and not the backend, that is being waited for. */
    boolean waitsForProducer() {
        return !ended && isReady();
    }

    void close(@Nullable Throwable cause) {
        stop(cause);
        body.release(cause);
    }

    @Override
    public boolean isReady() {
        return stream != null && stream.isWritable() && !awaitsConfirmation(stream);
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        bytesRead += chunk.readableBytes();
        call.onBodyRead(chunk.readableBytes());
        if (length >= 0 && bytesRead > length) {
            chunk.release();
            onError(Failure.internal("the request body is longer than its stated " + length + " bytes"));
        } else if (stream == null) {
            chunk.release();
        } else {
            stream.sendData(chunk);
        }
    }

    @Override
    public void onPause() {
        ClientStream current = stream;
        if (current == null) return;
        if (awaitsConfirmation(current)) current.confirm();
        current.flush();
        call.updateTimer();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        if (bytesRead < length) {
            onError(Failure.internal("the request body ended after " + bytesRead + " of " + length + " bytes"));
            return;
        }
        ended = true;
        ClientStream current = stream;
        if (current == null) return;
        // Some backends merge trailers into the headers, where these could pass for a proxy's word.
        if (length != 0)
            current.sendEnd(trailers == null ? null : trailers.copy().removeIf(ForwardedHeaders::isClaim));
        current.flush();
        call.onRequestSent();
    }

    @Override
    public void onError(Throwable cause) {
        call.fail(Failure.of(cause));
    }

    private void stop(@Nullable Throwable cause) {
        stream = null;
        if (pump != null) pump.stop(cause);
        pump = null;
    }

    /** To read on would be to lose the start of a body that the backend may still refuse unseen. */
    private boolean awaitsConfirmation(ClientStream stream) {
        return body.isFull() && stream.mayBeRefused();
    }
}
