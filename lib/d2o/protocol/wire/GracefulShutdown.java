package d2o.protocol.wire;

import java.time.Duration;

/**
 * Ends a multiplexed connection without losing a request (RFC 9113, 6.8; RFC 9114, 5.2). A first GOAWAY warns the
 * client. A round trip later a second one says which streams are served, and the connection closes when they are done.
 */
public abstract class GracefulShutdown {
    protected static final Duration MAX_ROUND_TRIP = Duration.ofSeconds(1);

    private enum State {
        OPEN,
        WARNED,
        REFUSING
    }

    private final ProtocolSession session;
    private State state = State.OPEN;

    protected GracefulShutdown(ProtocolSession session) {
        this.session = session;
    }

    public final void begin() {
        if (state != State.OPEN) return;
        state = State.WARNED;
        session.activity().markShuttingDown();
        sendFirstGoAway();
    }

    /** Without {@link #begin} before it, there is no warning. */
    public final void refuseNewStreams() {
        if (state == State.REFUSING) return;
        state = State.REFUSING;
        session.activity().markShuttingDown();
        sendFinalGoAway();
    }

    protected final boolean isWarned() {
        return state == State.WARNED;
    }

    protected final boolean isRefusing() {
        return state == State.REFUSING;
    }

    /** Also sees to it that {@link #refuseNewStreams} is called a round trip later. */
    protected abstract void sendFirstGoAway();

    /** Also sees to it that a connection without streams closes. */
    protected abstract void sendFinalGoAway();
}
