package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;

import d2o.loop.Deadline;
import d2o.protocol.wire.GracefulShutdown;
import d2o.protocol.wire.Peer;
import io.netty.handler.codec.http2.Http2Error;
import java.time.Duration;

/** The GOAWAY frames of HTTP/2. A PING measures the round trip between them. */
final class Http2Shutdown extends GracefulShutdown {
    /** After an error, a client that does not take its GOAWAY in this time goes without. */
    private static final Duration MAX_LAST_WRITE = Duration.ofSeconds(1);

    private final Http2Session session;
    private final Deadline roundTrip;
    private final Deadline lastWrite;

    Http2Shutdown(Http2Session session, Peer peer) {
        super(session);
        this.session = session;
        this.roundTrip = new Deadline(peer.loop(), MAX_ROUND_TRIP, this::refuseNewStreams);
        this.lastWrite = new Deadline(
                peer.loop(), MAX_LAST_WRITE, () -> session.connectionWriter().reset());
    }

    @Override
    protected void sendFirstGoAway() {
        session.frames().warnOfGoAway();
        roundTrip.restart();
    }

    void onPingAck() {
        if (isWarned()) refuseNewStreams();
    }

    @Override
    protected void sendFinalGoAway() {
        session.frames().goAway(NO_ERROR, "");
        closeIfDone();
    }

    void closeIfDone() {
        if (isRefusing() && session.isIdle()) session.connectionWriter().closeLingering();
    }

    /** Ends the connection for an error, without waiting for its streams. */
    void abort(Http2Error error, String reason) {
        roundTrip.cancel();
        session.frames().goAway(error, reason);
        session.connectionWriter().close();
        lastWrite.restart();
    }

    void cancel() {
        roundTrip.cancel();
        lastWrite.cancel();
    }
}
