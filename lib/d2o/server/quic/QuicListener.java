package d2o.server.quic;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import d2o.core.settings.Settings;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.protocol.http3.Http3Directives;
import d2o.server.connection.ConnectionRouting;
import d2o.server.connection.Connections;
import d2o.server.listen.BoundListener;
import d2o.server.listen.CurrentListenerConfig;
import d2o.server.listen.ListenAddress;
import d2o.server.listen.ListenDirectives;
import d2o.server.listen.ListenOptions;
import d2o.server.listen.ListenerConfig;
import d2o.server.listen.QuicOptions;
import d2o.server.listen.Sockets;
import io.netty.channel.ChannelInitializer;
import io.netty.handler.codec.quic.QuicChannel;
import io.netty.handler.codec.quic.QuicServerCodecBuilder;
import io.netty.handler.codec.quic.QuicSslEngine;
import java.io.IOException;
import java.net.SocketAddress;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;

/** One QUIC listener. Its connections share its sockets, so those stay open until the last connection has gone. */
public final class QuicListener implements BoundListener {
    /** With more handshakes under way than this, a new client must prove its address. */
    private static final int MAX_UNVALIDATED_HANDSHAKES = 64;

    private final Platform platform;
    private final Connections connections;
    private final ListenAddress.Udp endpoint;
    private final QuicSockets sockets;
    private final RetryTokens tokens = new RetryTokens(this::demandsProof, this::hasRoom);
    private final Set<QuicConnectionSetup> open = ConcurrentHashMap.newKeySet();
    private final AtomicInteger handshakes = new AtomicInteger();
    private final LongAdder openOnAllListeners;

    /** The settings that the sockets' codecs were built from. */
    private final Settings limits;

    private final CurrentListenerConfig currentConfig;
    private volatile boolean accepting;
    private volatile boolean closing;

    /** Binds, or throws a {@code ConfigError}. */
    public QuicListener(Platform platform, Connections connections, ListenerConfig listenerConfig) {
        this.platform = platform;
        this.connections = connections;
        this.endpoint = (ListenAddress.Udp) listenerConfig.endpoint();
        this.sockets = new QuicSockets(platform, this::codec);
        this.openOnAllListeners = platform.counters().named("quic.connections");
        this.currentConfig = new CurrentListenerConfig(listenerConfig);
        this.limits = global();
        bind(listenerConfig.listen());
    }

    @Override
    public CurrentListenerConfig currentConfig() {
        return currentConfig;
    }

    private void bind(ListenOptions listen) {
        try {
            sockets.bind(endpoint.address(), listen, limits.get(Http3Directives.SEGMENTATION));
        } catch (IOException e) {
            close();
            throw listen.port()
                    .error("cannot listen on " + endpoint + ": " + Sockets.reason(e))
                    .in("listen");
        }
    }

    @Override
    public SocketAddress address() {
        return sockets.address();
    }

    @Override
    public String url() {
        return Sockets.url("https", sockets.address()) + " (QUIC)";
    }

    @Override
    public void setAccepting(boolean accepting) {
        if (accepting && !this.accepting) sockets.startReading();
        this.accepting = accepting;
    }

    @Override
    public void close() {
        closing = true;
        if (open.isEmpty()) sockets.close().forEach(closed -> closed.awaitUninterruptibly(1, SECONDS));
        else open.forEach(setup -> setup.channel().eventLoop().execute(setup::drain));
    }

    private QuicServerCodecBuilder codec(Loop loop) {
        return Http3Directives.codec(limits)
                .tokenHandler(tokens)
                .handler(new Initializer())
                .sslEngineProvider(channel -> arrive(channel, loop));
    }

    /** Both the certificate and the hosts must come from the same config, so they are chosen together. */
    private QuicSslEngine arrive(QuicChannel channel, Loop loop) {
        ConnectionRouting routing = new ConnectionRouting(currentConfig);
        new QuicConnectionSetup(channel, loop, routing, connections.nextId(), limits, connections.addressLimit())
                .watchHandshake();
        return routing.listenerConfig().quic().newEngine(channel.alloc());
    }

    private void admit(QuicConnectionSetup setup) {
        boolean hasRetried = wantsProof();
        open.add(setup);
        openOnAllListeners.increment();
        handshakes.incrementAndGet();
        connections.adopt(setup.loop(), setup);
        setup.channel().closeFuture().addListener(_ -> {
            open.remove(setup);
            openOnAllListeners.decrement();
            // Later, so that the connection's last packet leaves first.
            if (closing && open.isEmpty()) setup.loop().execute(sockets::close);
        });
        setup.begin(global().get(ListenDirectives.HANDSHAKE_TIMEOUT), handshakes::decrementAndGet);
        if (hasRetried) setup.onAddressValidated();
    }

    private boolean hasRoom() {
        return accepting
                && !closing
                && connections.hasRoom()
                && openOnAllListeners.sum() < global().get(QuicOptions.MAX_CONNECTIONS);
    }

    private boolean wantsProof() {
        return requireNonNull(currentConfig.listenerConfig().listen().quic()).alwaysRetry()
                || handshakes.get() >= MAX_UNVALIDATED_HANDSHAKES;
    }

    private boolean demandsProof() {
        boolean demands = wantsProof();
        if (demands) platform.counters().named("quic.retries").increment();
        return demands;
    }

    private Settings global() {
        return currentConfig.listenerConfig().hostGroup(null).router().site().settings();
    }

    /** Runs once a connection really exists: Netty may still drop it after asking for its engine. */
    private final class Initializer extends ChannelInitializer<QuicChannel> {
        @Override
        protected void initChannel(QuicChannel channel) {
            admit(QuicConnectionSetup.of(channel));
        }
    }
}
