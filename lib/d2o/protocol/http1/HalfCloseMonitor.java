package d2o.protocol.http1;

import d2o.loop.Deadline;
import io.netty.channel.unix.IntegerUnixChannelOption;
import java.time.Duration;

/**
 * Finds out whether a client that has sent a FIN still reads. Closing and half-closing look the same until we write:
 * a closed socket answers with a reset. So while the response is silent, this sends one of its bytes ahead as a probe.
 */
final class HalfCloseMonitor {
    private static final Duration FIRST_INTERVAL = Duration.ofMillis(25);
    private static final Duration MAX_INTERVAL = Duration.ofSeconds(10);

    /** Linux's numbers. Netty reads no more after a FIN, and so would see a reset only at its next write. */
    private static final IntegerUnixChannelOption SO_ERROR = new IntegerUnixChannelOption("SO_ERROR", 1, 4);

    private final Http1Session session;
    private final Deadline timer;
    private Duration interval = FIRST_INTERVAL;
    private long flushesSeen;
    private boolean written;

    HalfCloseMonitor(Http1Session session) {
        this.session = session;
        this.timer = new Deadline(session.peer().loop(), this::check);
        this.flushesSeen = session.connectionWriter().flushCount();
        timer.restart(interval);
    }

    void cancel() {
        timer.cancel();
    }

    private void check() {
        // Null under NIO, where it takes a second probe to learn what became of the first.
        Integer error = session.channel().config().getOption(SO_ERROR);
        if (error != null && error != 0) {
            session.channel().close();
            return;
        }
        boolean silent = flushesSeen == session.connectionWriter().flushCount();
        flushesSeen = session.connectionWriter().flushCount();
        written |= !silent;
        // A client that was still there may leave later, and then sends nothing more to say so.
        boolean longWait = interval.compareTo(MAX_INTERVAL) >= 0;
        if (silent && (!written || error == null || longWait)) session.probe();
        if (!longWait) interval = interval.multipliedBy(2);
        timer.restart(interval);
    }
}
