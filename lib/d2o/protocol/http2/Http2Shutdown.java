package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;

import d2o.loop.Deadline;
import d2o.protocol.wire.GracefulShutdown;
import d2o.protocol.wire.Peer;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelPromise;

/** The GOAWAY frames of HTTP/2. A PING measures the round trip between them. */
final class Http2Shutdown extends GracefulShutdown {

    private final Http2Session session;
    private final Deadline roundTrip;

    Http2Shutdown(Http2Session session, Peer peer) {
        super(session);
        this.session = session;
        this.roundTrip = new Deadline(peer.loop(), MAX_ROUND_TRIP, this::refuseNewStreams);
    }

    @Override
    protected void sendFirstGoAway() {
        goAway(Integer.MAX_VALUE);
        session.encoder()
                .writePing(session.context(), false, 0, session.channel().newPromise());
        roundTrip.restart();
    }

    void onPingAck() {
        if (isWarned()) refuseNewStreams();
    }

    @Override
    protected void sendFinalGoAway() {
        goAway(session.connection().remote().lastStreamCreated());
        closeIfDone();
    }

    void closeIfDone() {
        if (isRefusing() && session.isIdle()) session.connectionWriter().closeLingering();
    }

    void cancel() {
        roundTrip.cancel();
    }

    private void goAway(int lastStreamId) {
        ChannelPromise written = session.channel().newPromise();
        session.goAway(session.context(), lastStreamId, NO_ERROR.code(), Unpooled.EMPTY_BUFFER, written);
        session.connectionWriter().flushSoon();
    }
}
