package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;

import d2o.loop.Deadline;
import d2o.protocol.wire.Peer;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelPromise;
import java.time.Duration;

/**
 * Ends a connection without losing a request (RFC 9113, 6.8). A first GOAWAY warns the client; a round trip later a
 * second one names the last stream; the connection closes when that has finished.
 */
final class Http2Shutdown {
    private static final Duration MAX_ROUND_TRIP = Duration.ofSeconds(1);

    private final Http2Session session;
    private final Deadline roundTrip;
    private boolean warned;
    private boolean refusing;

    Http2Shutdown(Http2Session session, Peer peer) {
        this.session = session;
        this.roundTrip = new Deadline(peer.loop(), MAX_ROUND_TRIP, this::refuseNewStreams);
    }

    void begin() {
        if (warned || refusing) return;
        warned = true;
        goAway(Integer.MAX_VALUE);
        session.encoder()
                .writePing(session.context(), false, 0, session.channel().newPromise());
        roundTrip.restart();
    }

    void onPingAck() {
        if (warned) refuseNewStreams();
    }

    void refuseNewStreams() {
        if (refusing) return;
        refusing = true;
        goAway(session.connection().remote().lastStreamCreated());
        closeIfDone();
    }

    void closeIfDone() {
        if (refusing && session.isIdle()) session.connectionWriter().closeLingering();
    }

    void cancel() {
        roundTrip.cancel();
    }

    private void goAway(int lastStreamId) {
        session.activity().markShuttingDown();
        ChannelPromise written = session.channel().newPromise();
        session.goAway(session.context(), lastStreamId, NO_ERROR.code(), Unpooled.EMPTY_BUFFER, written);
        session.connectionWriter().flushSoon();
    }
}
