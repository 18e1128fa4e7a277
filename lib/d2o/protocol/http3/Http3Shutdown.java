package d2o.protocol.http3;

import static io.netty.handler.codec.http3.Http3ErrorCode.H3_NO_ERROR;

import d2o.loop.Deadline;
import d2o.protocol.wire.GracefulShutdown;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http3.DefaultHttp3GoAwayFrame;
import io.netty.handler.codec.quic.QuicConnectionPathStats;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * The GOAWAY frames of HTTP/3. Closing drops whatever is still in flight, so it waits until the client has acknowledged
 * every response.
 */
final class Http3Shutdown extends GracefulShutdown {
    private static final long LAST_STREAM_ID = (1L << 62) - 4;
    private static final int ID_STEP = 4;
    private static final Duration CLIENT_DELAY = Duration.ofMillis(100);
    private static final Duration MAX_DELIVERY = Duration.ofSeconds(3);
    private static final Duration POLL = Duration.ofMillis(20);

    private final Http3Session session;
    private final int maxStreams;
    private final List<Long> undelivered = new ArrayList<>();
    private final Deadline poll;
    private final Deadline delivery;
    private long nextStreamId;
    private long admitted;

    Http3Shutdown(Http3Session session, int maxStreams) {
        super(session);
        this.session = session;
        this.maxStreams = maxStreams;
        this.poll = new Deadline(session.peer().loop(), POLL, this::closeIfDone);
        this.delivery = new Deadline(session.peer().loop(), MAX_DELIVERY, this::close);
    }

    boolean admits(long streamId) {
        if (isRefusing() && streamId >= nextStreamId) return false;
        nextStreamId = Math.max(nextStreamId, streamId + ID_STEP);
        admitted++;
        delivery.stop();
        return true;
    }

    void awaitDelivery(long streamId) {
        if (undelivered.size() >= 2 * maxStreams) forgetDelivered();
        undelivered.add(streamId);
    }

    @Override
    protected void sendFirstGoAway() {
        goAway(LAST_STREAM_ID);
        Future<QuicConnectionPathStats> path = session.channel().collectPathStats(0);
        Duration roundTrip = path.isSuccess() ? Duration.ofNanos(path.getNow().rtt()) : MAX_ROUND_TRIP;
        Duration wait = Collections.min(List.of(roundTrip.multipliedBy(2).plus(CLIENT_DELAY), MAX_ROUND_TRIP));
        session.peer().loop().schedule(wait, this::refuseNewStreams);
    }

    @Override
    protected void sendFinalGoAway() {
        if (!session.channel().isActive()) return;
        goAway(nextStreamId);
        poll.restart();
    }

    void closeIfDone() {
        if (!isRefusing() || !session.isIdle()) return;
        forgetDelivered();
        // Streams arrive in any order, so one that we promised to serve may still be on its way.
        if (undelivered.isEmpty() && admitted == nextStreamId / ID_STEP) {
            close();
            return;
        }
        poll.restart();
        if (!delivery.isRunning()) delivery.restart();
    }

    void cancel() {
        poll.cancel();
        delivery.cancel();
    }

    private void forgetDelivered() {
        undelivered.removeIf(streamId -> Quiche.isOver(session.channel(), streamId));
    }

    private void goAway(long firstRefusedId) {
        session.writeControl(new DefaultHttp3GoAwayFrame(firstRefusedId));
    }

    private void close() {
        session.channel().close(true, H3_NO_ERROR.code(), Unpooled.EMPTY_BUFFER);
    }
}
