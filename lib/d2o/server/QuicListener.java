package d2o.server;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import d2o.core.Loop;
import d2o.core.Platform;
import d2o.core.Settings;
import d2o.protocol.http3.Http3Directives;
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
final class QuicListener implements Port {
    /** With more handshakes under way than this, a new client must prove its address. */
    private static final int MAX_UNPROVEN_HANDSHAKES = 64;

    private final Platform platform;
    private final Connections connections;
    private final Endpoint.Udp endpoint;
    private final QuicSockets sockets;
    private final RetryTokens tokens = new RetryTokens(this::demandsProof, this::hasRoom);
    private final Set<QuicArrival> open = ConcurrentHashMap.newKeySet();
    private final AtomicInteger handshakes = new AtomicInteger();
    private final LongAdder openOnAllListeners;

    /** The settings that the sockets' codecs were built from. */
    private final Settings limits;

    private final Frontage frontage;
    private volatile boolean accepting;
    private volatile boolean closing;

    /** Binds, or throws a {@code ConfigError}. */
    QuicListener(Platform platform, Connections connections, Entrance entrance) {
        this.platform = platform;
        this.connections = connections;
        this.endpoint = (Endpoint.Udp) entrance.endpoint();
        this.sockets = new QuicSockets(platform, this::codec);
        this.openOnAllListeners = platform.counters().named("quic.connections");
        this.frontage = new Frontage(entrance);
        this.limits = global();
        bind(entrance.listen());
    }

    @Override
    public Frontage frontage() {
        return frontage;
    }

    private void bind(Listen listen) {
        try {
            sockets.bind(endpoint.address(), listen);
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
        else open.forEach(arrival -> arrival.channel().eventLoop().execute(arrival::drain));
    }

    private QuicServerCodecBuilder codec(Loop loop) {
        return Http3Directives.codec(limits)
                .tokenHandler(tokens)
                .handler(new Initializer())
                .sslEngineProvider(channel -> arrive(channel, loop));
    }

    /** Both the certificate and the hosts must come from the same config, so they are chosen together. */
    private QuicSslEngine arrive(QuicChannel channel, Loop loop) {
        Passage passage = new Passage(frontage);
        new QuicArrival(channel, loop, passage, connections.nextId(), limits, connections.addressLimit())
                .watchHandshake();
        return passage.entrance().quic().newEngine(channel.alloc());
    }

    private void admit(QuicArrival arrival) {
        boolean hasRetried = wantsProof();
        open.add(arrival);
        openOnAllListeners.increment();
        handshakes.incrementAndGet();
        connections.adopt(arrival.loop(), arrival);
        arrival.channel().closeFuture().addListener(_ -> {
            open.remove(arrival);
            openOnAllListeners.decrement();
            // Later, so that the connection's last packet leaves first.
            if (closing && open.isEmpty()) arrival.loop().execute(sockets::close);
        });
        arrival.begin(global().get(Listening.HANDSHAKE_TIMEOUT), handshakes::decrementAndGet);
        if (hasRetried) arrival.onAddressProven();
    }

    private boolean hasRoom() {
        return accepting
                && !closing
                && connections.hasRoom()
                && openOnAllListeners.sum() < global().get(QuicOptions.MAX_CONNECTIONS);
    }

    private boolean wantsProof() {
        return requireNonNull(frontage.entrance().listen().quic()).alwaysRetry()
                || handshakes.get() >= MAX_UNPROVEN_HANDSHAKES;
    }

    private boolean demandsProof() {
        boolean demands = wantsProof();
        if (demands) platform.counters().named("quic.retries").increment();
        return demands;
    }

    private Settings global() {
        return frontage.entrance().door(null).router().site().settings();
    }

    /** Runs once a connection really exists: Netty may still drop it after asking for its engine. */
    private final class Initializer extends ChannelInitializer<QuicChannel> {
        @Override
        protected void initChannel(QuicChannel channel) {
            admit(QuicArrival.of(channel));
        }
    }
}
