package d2o.protocol.http2;

import d2o.protocol.http2.framing.FramedConnection;
import d2o.protocol.http2.framing.Stream;
import d2o.protocol.wire.Peer;
import io.netty.handler.codec.http2.Http2CodecUtil;

/** Which of a connection's uploads may run far ahead of their handlers. */
final class ReceiveWindows {
    private final FramedConnection frames;
    private final Peer peer;
    private final int widening;
    private int wideLeft;

    ReceiveWindows(FramedConnection frames, Peer peer) {
        this.frames = frames;
        this.peer = peer;
        this.widening = peer.setting(Http2Directives.INPUT_WINDOW_SIZE) - Http2CodecUtil.DEFAULT_WINDOW_SIZE;
        this.wideLeft = peer.setting(Http2Directives.MAX_STREAMING_REQUESTS);
    }

    /** Gives {@code stream} the large window, unless too many have it. If so, call {@link #releaseWide} later. */
    boolean widen(Stream stream) {
        if (wideLeft == 0 || !stream.isReceiving()) return false;
        wideLeft--;
        peer.count("http2.streaming-requests");
        frames.widenWindow(stream, widening);
        return true;
    }

    /** For a stream whose bytes are dropped as they arrive. */
    void openFully(Stream stream) {
        frames.widenWindow(stream, Http2CodecUtil.MAX_INITIAL_WINDOW_SIZE);
    }

    void releaseWide() {
        wideLeft++;
    }
}
