package d2o.protocol.http2;

import d2o.protocol.wire.Peer;
import io.netty.handler.codec.http2.DefaultHttp2LocalFlowController;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Connection;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2LocalFlowController;
import io.netty.handler.codec.http2.Http2Stream;

/**
 * How far a connection's uploads may run ahead of their handlers. Only the streams' windows hold the client back: the
 * connection's refills by itself, so that a body that nobody reads cannot starve the others.
 */
final class ReceiveWindows {
    private static final int FULL_WINDOW = Http2CodecUtil.MAX_INITIAL_WINDOW_SIZE;

    private final Http2Session session;
    private final int widening;
    private int wideLeft;

    ReceiveWindows(Http2Session session, Peer peer) {
        this.session = session;
        this.widening = peer.setting(Http2Directives.INPUT_WINDOW_SIZE) - Http2CodecUtil.DEFAULT_WINDOW_SIZE;
        this.wideLeft = peer.setting(Http2Directives.MAX_STREAMING_REQUESTS);
    }

    static Http2LocalFlowController newController(Http2Connection connection) {
        return new DefaultHttp2LocalFlowController(
                connection, DefaultHttp2LocalFlowController.DEFAULT_WINDOW_UPDATE_RATIO, true);
    }

    /** Gives {@code stream} the large window, unless too many have it. If so, call {@link #releaseWide} later. */
    boolean widen(Http2Stream stream) {
        if (wideLeft == 0 || !stream.state().remoteSideOpen()) return false;
        wideLeft--;
        session.peer().count("http2.streaming-requests");
        grow(stream, widening);
        return true;
    }

    /** For a stream whose bytes are dropped as they arrive. */
    void openFully(Http2Stream stream) {
        grow(stream, FULL_WINDOW);
    }

    void releaseWide() {
        wideLeft++;
    }

    void consume(Http2Stream stream, int bytes) {
        try {
            if (controller().consumeBytes(stream, bytes))
                session.connectionWriter().flushSoon();
        } catch (Http2Exception e) {
            session.fail(e);
        }
    }

    private void grow(Http2Stream stream, int bytes) {
        try {
            // Netty caps each sum at the largest legal window.
            controller().incrementWindowSize(session.connection().connectionStream(), FULL_WINDOW);
            controller().incrementWindowSize(stream, bytes);
        } catch (Http2Exception e) {
            session.fail(e);
        }
        session.connectionWriter().flushSoon();
    }

    private Http2LocalFlowController controller() {
        return session.decoder().flowController();
    }
}
