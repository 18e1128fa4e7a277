package d2o.protocol.http2;

import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.Peer;
import d2o.protocol.wire.StallTimer;
import d2o.protocol.wire.StreamTimers;
import java.time.Duration;
import java.util.List;

/** Limits how long a connection waits for its client. Waiting for a handler is never limited here. */
final class Http2Timeouts extends StreamTimers {
    private static final Duration SWEEP_INTERVAL = Duration.ofMillis(500);

    private final Http2Session session;
    private final Duration idleLimit;
    private final Duration sendLimit;
    private final StallTimer connectionWindow = new StallTimer();

    Http2Timeouts(Http2Session session, Peer peer) {
        super(peer.loop(), peer.setting(Http2Directives.IDLE_TIMEOUT), SWEEP_INTERVAL);
        this.session = session;
        this.idleLimit = peer.setting(Http2Directives.IDLE_TIMEOUT);
        this.sendLimit = peer.setting(ConnectionWriter.SEND_TIMEOUT);
    }

    void onConnectionWindowUpdate() {
        connectionWindow.noteProgress();
    }

    @Override
    protected boolean isIdle() {
        return session.isIdle();
    }

    @Override
    protected void onIdleTimeout() {
        session.peer().count("http2.idle-timeout");
        session.shutdown().refuseNewStreams();
    }

    @Override
    protected void checkStreams(long now) {
        List<Http2Transport> open = session.activeTransports();
        boolean blocked = session.frames().sender().window() <= 0
                && open.stream().anyMatch(transport -> transport.stream().hasUnsent());
        if (connectionWindow.hasOutlasted(sendLimit, blocked, now)) {
            session.peer().count("connections.send-timeout");
            session.connectionWriter().reset();
            return;
        }
        for (Http2Transport transport : open) transport.checkTimeouts(idleLimit, sendLimit, now);
    }
}
