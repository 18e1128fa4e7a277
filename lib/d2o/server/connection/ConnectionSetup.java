package d2o.server.connection;

import static java.util.Objects.requireNonNull;

import d2o.core.Connection;
import d2o.core.Connection.Address;
import d2o.loop.Loop;
import d2o.metrics.Counters;
import d2o.protocol.Protocols;
import d2o.server.listen.ListenOptions;
import d2o.server.listen.ListenerConfig.HostGroup;
import d2o.tls.HandshakeOutcome;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.handler.ssl.ApplicationProtocolNames;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes one connection through what comes before HTTP, and hands it to its protocol. Confined to its loop. */
final class ConnectionSetup extends TrackedConnection {
    private static final int MAX_CLIENT_HELLO_BYTES = 64 * 1024;

    private final Channel channel;
    private final Loop loop;
    private final ConnectionRouting routing;
    private final long id;
    private final Duration timeout;
    private final AddressLimit addressLimit;
    private final long acceptedAt = System.nanoTime();
    private @Nullable Address remote;
    private @Nullable Address local;
    private @Nullable Future<?> deadline;

    ConnectionSetup(
            Channel channel,
            Loop loop,
            ConnectionRouting routing,
            long id,
            Duration timeout,
            AddressLimit addressLimit) {
        this.channel = channel;
        this.loop = loop;
        this.routing = routing;
        this.id = id;
        this.timeout = timeout;
        this.addressLimit = addressLimit;
    }

    @Override
    protected Channel channel() {
        return channel;
    }

    @Override
    protected ConnectionRouting routing() {
        return routing;
    }

    void begin() {
        ListenOptions listen = routing.listenerConfig().listen();
        if (listen.sendBuffer() > 0) channel.config().setOption(ChannelOption.SO_SNDBUF, listen.sendBuffer());
        if (listen.receiveBuffer() > 0) channel.config().setOption(ChannelOption.SO_RCVBUF, listen.receiveBuffer());
        if ((listen.proxyProtocol() || listen.tls() != null) && !timeout.isZero()) {
            Future<?> expiry = loop.schedule(timeout, this::abort);
            channel.closeFuture().addListener(_ -> expiry.cancel(false));
            deadline = expiry;
        }
        if (listen.proxyProtocol()) ProxyProtocolDecoder.read(channel.pipeline(), this::secure);
        else secure(null, null);
    }

    /** Closes now, past any handler that would first wait for the client. */
    @Override
    protected void abort() {
        channel.unsafe().close(channel.voidPromise());
    }

    /** The addresses are those of a PROXY header, if any. */
    private void secure(@Nullable Address source, @Nullable Address destination) {
        remote = source == null ? Address.of(channel.remoteAddress()) : source;
        local = destination == null ? Address.of(channel.localAddress()) : destination;
        if (!addressLimit.admits(channel, remote)) abort();
        else if (routing.hostGroup().tls() == null) serve(null);
        else
            channel.pipeline()
                    .addLast(
                            routing.listenerConfig().hasManyHostGroups() ? new HostGroupChooser() : tlsHandler(),
                            new Handshake());
    }

    private SslHandler tlsHandler() {
        return requireNonNull(routing.hostGroup().tls()).newHandler(channel.alloc());
    }

    private void serve(Connection.@Nullable Tls tls) {
        if (tls != null) routing.chooseHostGroup(tls.serverName());
        if (deadline != null) deadline.cancel(false);
        Protocols.serve(channel, loop, routing::router, new Connection(id, remote, local, tls, acceptedAt));
        onServed();
    }

    private final class HostGroupChooser extends AbstractSniHandler<HostGroup> {
        HostGroupChooser() {
            super(MAX_CLIENT_HELLO_BYTES, 0);
        }

        @Override
        protected Future<HostGroup> lookup(ChannelHandlerContext context, @Nullable String serverName) {
            routing.chooseHostGroup(serverName);
            return context.executor().newSucceededFuture(routing.hostGroup());
        }

        @Override
        protected void onLookupComplete(
                ChannelHandlerContext context, @Nullable String serverName, Future<HostGroup> found) {
            context.pipeline().replace(this, null, tlsHandler());
        }
    }

    /** Ends the pipeline until the TLS handshake has. */
    private final class Handshake extends ByteToMessageDecoder {
        private final long beganAtMillis = System.currentTimeMillis();

        @Override
        protected void decode(ChannelHandlerContext context, ByteBuf early, List<Object> out) {
            // What arrives early is kept, and goes to the protocol when this handler is removed.
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (!(event instanceof SslHandshakeCompletionEvent handshake)) return;
            if (!handshake.isSuccess()) {
                loop.platform().counters().named("ssl.errors").increment();
                context.close();
                return;
            }
            Connection.Tls tls = HandshakeOutcome.by(context.pipeline().get(SslHandler.class), beganAtMillis);
            count(tls);
            serve(tls);
            context.pipeline().remove(this);
        }

        /** A failed handshake is the client's business: it is counted, but not logged. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }

        private void count(Connection.Tls tls) {
            Counters counters = loop.platform().counters();
            String kind = tls.resumed() ? "resume" : "full";
            counters.named("ssl.handshake." + kind).increment();
            counters.named("ssl.handshake.accumulated-time." + kind).add((System.nanoTime() - acceptedAt) / 1000);
            if (tls.applicationProtocol() == null) return;
            counters.named(
                            tls.applicationProtocol().equals(ApplicationProtocolNames.HTTP_2)
                                    ? "ssl.alpn.h2"
                                    : "ssl.alpn.h1")
                    .increment();
        }
    }
}
