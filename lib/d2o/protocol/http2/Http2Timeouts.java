package d2o.protocol.http2;

import d2o.loop.Deadline;
import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.Peer;
import d2o.protocol.wire.StallTimer;
import io.netty.handler.codec.http2.Http2RemoteFlowController;
import java.time.Duration;
import java.util.List;

/** Limits how long a connection waits for its client. Waiting for a handler is never limited here. */
final class Http2Timeouts {
    private static final Duration SWEEP_INTERVAL = Duration.ofMillis(500);

    private final Http2Session session;
    private final Duration idleLimit;
    private final Duration sendLimit;
    private final Deadline idle;
    private final Deadline sweep;
    private final StallTimer connectionWindow = new StallTimer();

    Http2Timeouts(Http2Session session, Peer peer) {
        this.session = session;
        this.idleLimit = peer.setting(Http2Directives.IDLE_TIMEOUT);
        this.sendLimit = peer.setting(ConnectionWriter.SEND_TIMEOUT);
        this.idle = new Deadline(peer.loop(), idleLimit, this::onIdleTimeout);
        this.sweep = new Deadline(peer.loop(), SWEEP_INTERVAL, this::sweep);
    }

    void onBusy() {
        idle.stop();
        if (!sweep.isRunning()) sweep.restart();
    }

    void onIdle() {
        idle.restart();
    }

    void onConnectionWindowUpdate() {
        connectionWindow.noteProgress();
    }

    void cancel() {
        idle.cancel();
        sweep.cancel();
    }

    private void onIdleTimeout() {
        session.peer().count("http2.idle-timeout");
        session.shutdown().refuseNewStreams();
    }

    private void sweep() {
        List<Http2Transport> open = session.activeTransports();
        if (!session.isIdle()) sweep.restart();
        long now = System.nanoTime();
        Http2RemoteFlowController windows = session.encoder().flowController();
        boolean blocked = windows.windowSize(session.connection().connectionStream()) <= 0
                && open.stream().anyMatch(transport -> windows.hasFlowControlled(transport.stream()));
        if (connectionWindow.hasOutlasted(sendLimit, blocked, now)) {
            session.peer().count("connections.send-timeout");
            session.connectionWriter().reset();
            return;
        }
        for (Http2Transport transport : open) transport.checkTimeouts(idleLimit, sendLimit, now);
    }
}
