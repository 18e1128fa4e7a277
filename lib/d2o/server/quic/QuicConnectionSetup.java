package d2o.server.quic;

import static java.util.Objects.requireNonNull;

import d2o.core.Connection;
import d2o.core.Connection.Address;
import d2o.core.settings.Settings;
import d2o.loop.Loop;
import d2o.protocol.http3.Http3Session;
import d2o.protocol.http3.Quiche;
import d2o.protocol.wire.Peer;
import d2o.server.connection.AddressLimit;
import d2o.server.connection.ConnectionRouting;
import d2o.server.connection.TrackedConnection;
import d2o.tls.HandshakeOutcome;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.quic.QuicChannel;
import io.netty.handler.ssl.SniCompletionEvent;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.time.Duration;
import java.util.Locale;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/** Takes one QUIC connection through its handshake, and hands it to HTTP/3. Confined to its loop. */
final class QuicConnectionSetup extends TrackedConnection {
    private final QuicChannel channel;
    private final Loop loop;
    private final ConnectionRouting routing;
    private final long id;
    private final Settings limits;
    private final AddressLimit addressLimit;
    private final long acceptedAt = System.nanoTime();
    private final Promise<Boolean> handshake;
    private @Nullable String serverName;
    private boolean counted;

    QuicConnectionSetup(
            QuicChannel channel,
            Loop loop,
            ConnectionRouting routing,
            long id,
            Settings limits,
            AddressLimit addressLimit) {
        this.channel = channel;
        this.loop = loop;
        this.routing = routing;
        this.id = id;
        this.limits = limits;
        this.addressLimit = addressLimit;
        this.handshake = loop.eventLoop().newPromise();
    }

    /** The setup that is watching this channel's handshake. */
    static QuicConnectionSetup of(QuicChannel channel) {
        return channel.pipeline().get(Handshake.class).setup();
    }

    void watchHandshake() {
        channel.pipeline().addLast(new Handshake());
    }

    Loop loop() {
        return loop;
    }

    /** @param onHandshakeOver runs once, whatever the outcome */
    void begin(Duration timeout, Runnable onHandshakeOver) {
        handshake.addListener(_ -> onHandshakeOver.run());
        channel.closeFuture().addListener(_ -> {
            if (handshake.trySuccess(false) && !isDraining()) count("quic.handshake-errors");
        });
        if (timeout.isZero()) return;
        Future<?> expiry = loop.schedule(timeout, this::abort);
        handshake.addListener(_ -> expiry.cancel(false));
    }

    @Override
    protected Channel channel() {
        return channel;
    }

    @Override
    protected ConnectionRouting routing() {
        return routing;
    }

    @Override
    protected void abort() {
        channel.close();
    }

    /** Call this once the client has shown that its address is its own. False if the connection is refused. */
    boolean onAddressValidated() {
        if (!counted) counted = addressLimit.admits(channel, Address.of(channel.remoteSocketAddress()));
        if (!counted) loop.execute(this::abort); // Not while Netty is still setting the channel up.
        return counted;
    }

    private void serve() {
        handshake.trySuccess(true);
        if (!onAddressValidated()) return;
        SSLEngine engine = requireNonNull(channel.sslEngine());
        Connection.Tls tls = HandshakeOutcome.byQuic(engine, Quiche.isResumed(engine), serverName);
        count(tls.resumed() ? "quic.handshake.resume" : "quic.handshake.full");
        Connection connection = new Connection(
                id,
                Address.of(channel.remoteSocketAddress()),
                Address.of(channel.localSocketAddress()),
                tls,
                acceptedAt);
        routing.chooseHostGroup(serverName);
        Http3Session.serve(
                channel,
                new Peer(loop, routing::router, connection, loop.memory().open(channel)),
                limits);
        onServed();
    }

    private void count(String event) {
        loop.platform().counters().named(event).increment();
    }

    private final class Handshake extends ChannelInboundHandlerAdapter {
        QuicConnectionSetup setup() {
            return QuicConnectionSetup.this;
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof SniCompletionEvent asked && asked.hostname() != null) {
                serverName = asked.hostname().toLowerCase(Locale.ROOT);
            } else if (event instanceof SslHandshakeCompletionEvent outcome && outcome.isSuccess()) {
                serve();
                context.pipeline().remove(this);
            }
        }

        /** A failed handshake is the client's business: QUIC closes the connection, which is counted but not logged. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {}
    }
}
