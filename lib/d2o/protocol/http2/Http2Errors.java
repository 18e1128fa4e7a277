package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;
import static io.netty.handler.codec.http2.Http2Error.INTERNAL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;

import d2o.protocol.http2.framing.FramedConnection;
import d2o.protocol.http2.framing.Stream;
import d2o.protocol.wire.Peer;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import java.io.IOException;
import java.util.Locale;

/** Counts what goes wrong on a connection, and ends the stream or the connection for it (RFC 9113, 5.4). */
final class Http2Errors {
    private final Peer peer;
    private final FramedConnection frames;
    private final StreamAdmission admission;
    private final Http2Shutdown shutdown;
    private boolean broken;

    Http2Errors(Peer peer, FramedConnection frames, StreamAdmission admission, Http2Shutdown shutdown) {
        this.peer = peer;
        this.frames = frames;
        this.admission = admission;
        this.shutdown = shutdown;
    }

    /** Once it is, nothing is read and no request starts. */
    boolean isBroken() {
        return broken;
    }

    /** Ends a stream for a reason of our own. */
    void reset(Stream stream, Http2Error error) {
        if (stream.isClosed()) return;
        if (error != NO_ERROR) count(error);
        frames.reset(stream, error);
    }

    void onClientError(Http2Exception error) {
        if (error instanceof Http2Exception.StreamException ofStream) refuse(ofStream);
        else fail(error.error(), String.valueOf(error.getMessage()));
    }

    void onInternalError(RuntimeException cause) {
        peer.report(cause);
        // Without the exception's message, which is not for the client.
        fail(INTERNAL_ERROR, "");
    }

    void onAbandoned() {
        if (!broken && !admission.noteAbandoned()) fail(ENHANCE_YOUR_CALM, "too many requests were abandoned");
    }

    void onWriteFailure(Throwable cause) {
        if (!markBroken()) return;
        if (cause instanceof IOException) peer.count("http2.write-closed");
        peer.report(cause);
    }

    void onChannelClosed() {
        if (markBroken() && !frames.hasSentGoAway()) peer.count("http2.read-closed");
    }

    void fail(Http2Error error, String reason) {
        if (!markBroken()) return;
        count(error);
        shutdown.abort(error, reason);
    }

    /** Provoking a reset abandons a stream just as sending one does. */
    private void refuse(Http2Exception.StreamException error) {
        count(error.error());
        Stream stream = frames.streams().get(error.streamId());
        if (stream != null && stream.listener() instanceof Http2Transport transport) transport.abandon();
        try {
            frames.refuse(error);
            onAbandoned();
        } catch (Http2Exception e) {
            onClientError(e);
        }
    }

    /** False if it was broken already. */
    private boolean markBroken() {
        if (broken) return false;
        broken = true;
        admission.close();
        return true;
    }

    private void count(Http2Error error) {
        String name =
                error.name().toLowerCase(Locale.ROOT).replace("_error", "").replace('_', '-');
        peer.count("http2-errors." + name);
    }
}
