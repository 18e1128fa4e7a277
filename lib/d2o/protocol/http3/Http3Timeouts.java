package d2o.protocol.http3;

import d2o.loop.Deadline;
import d2o.loop.Loop;
import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.StreamTimers;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http3.DefaultHttp3UnknownFrame;
import io.netty.handler.codec.http3.Http3;
import io.netty.handler.codec.quic.QuicChannel;
import io.netty.handler.codec.quic.QuicStreamChannel;
import io.netty.handler.codec.quic.QuicTransportParameters;
import java.time.Duration;
import java.util.stream.LongStream;

/** Limits how long a connection waits for its client, and keeps it alive while the client waits for a handler. */
final class Http3Timeouts extends StreamTimers {
    private static final Duration SWEEP_INTERVAL = Duration.ofMillis(250);

    /** Routers forget a UDP flow after some 30 seconds of silence (RFC 9000, 10.1.2). */
    private static final long MAX_SILENCE_MILLIS = 15_000;

    /** A frame type that every client must ignore (RFC 9114, 7.2.8). Netty cannot send a PING. */
    private static final long RESERVED_FRAME = 0x21 + 0x1f;

    private final Http3Session session;
    private final Duration idleLimit;
    private final Duration sendLimit;
    private final Deadline keepAlive;

    Http3Timeouts(Http3Session session, Duration idleLimit) {
        Loop loop = session.peer().loop();
        super(loop, idleLimit, SWEEP_INTERVAL);
        this.session = session;
        this.idleLimit = idleLimit;
        this.sendLimit = session.peer().setting(ConnectionWriter.SEND_TIMEOUT);
        this.keepAlive = new Deadline(loop, keepAliveInterval(session.channel(), idleLimit), this::keepAlive);
    }

    @Override
    public void onBusy() {
        super.onBusy();
        if (!keepAlive.isRunning()) keepAlive.restart();
    }

    @Override
    public void onIdle() {
        super.onIdle();
        keepAlive.stop();
    }

    @Override
    public void cancel() {
        super.cancel();
        keepAlive.cancel();
    }

    /** QUIC drops a silent connection after the shorter of both sides' limits, where 0 is none. */
    private static Duration keepAliveInterval(QuicChannel channel, Duration idleLimit) {
        QuicTransportParameters client = channel.peerTransportParameters();
        long millis = LongStream.of(idleLimit.toMillis(), client == null ? 0 : client.maxIdleTimeout())
                .filter(limit -> limit > 0)
                .map(limit -> limit / 3)
                .reduce(MAX_SILENCE_MILLIS, Math::min);
        return Duration.ofMillis(Math.max(millis, SWEEP_INTERVAL.toMillis()));
    }

    @Override
    protected boolean isIdle() {
        return session.isIdle();
    }

    @Override
    protected void onIdleTimeout() {
        session.peer().count("http3.idle-timeout");
        session.shutdown().refuseNewStreams();
    }

    private void keepAlive() {
        keepAlive.restart();
        QuicStreamChannel control = Http3.getLocalControlStream(session.channel());
        if (control == null || !control.isWritable()) return;
        session.writeControl(new DefaultHttp3UnknownFrame(RESERVED_FRAME, Unpooled.EMPTY_BUFFER));
    }

    @Override
    protected void checkStreams(long now) {
        for (RequestStream stream : session.streams()) stream.checkTimeouts(idleLimit, sendLimit, now);
    }
}
