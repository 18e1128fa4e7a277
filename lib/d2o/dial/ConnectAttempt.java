package d2o.dial;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.core.Connection;
import d2o.loop.Deadline;
import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.tls.HandshakeOutcome;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.AttributeKey;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** Makes one connection: the look-up, a race between the addresses (RFC 8305, 5), the preamble, TLS, the protocol. */
public final class ConnectAttempt<T> {
    @SuppressWarnings("serial")
    public static final class ProhibitedException extends IOException {
        ProhibitedException() {
            super("no rule allows any of its addresses");
        }
    }

    /** Set on a channel once its handshake is done. */
    public static final AttributeKey<Connection.Tls> TLS = AttributeKey.valueOf(ConnectAttempt.class, "tls");

    private static final Duration BACKLOG_PAUSE = Duration.ofMillis(10);

    private final Loop loop;
    private final Resolver resolver;
    private final ClientTlsContexts contexts;
    private final Endpoint endpoint;
    private final Duration attemptDelay;
    private final Function<Channel, Future<T>> initializer;
    private final Promise<T> result;
    private final Deadline nextAttempt;
    private final Queue<SocketAddress> untried = new ArrayDeque<>(2);
    private final List<Channel> attempts = new ArrayList<>(1);
    private @Nullable SslContext tls;

    /** @param initializer starts the protocol on a channel that is connected and secured */
    ConnectAttempt(
            Loop loop,
            Resolver resolver,
            ClientTlsContexts contexts,
            Endpoint endpoint,
            Duration attemptDelay,
            Function<Channel, Future<T>> initializer) {
        this.initializer = initializer;
        this.loop = loop;
        this.resolver = resolver;
        this.contexts = contexts;
        this.endpoint = endpoint;
        this.attemptDelay = attemptDelay;
        this.result = loop.eventLoop().newPromise();
        this.nextAttempt = new Deadline(loop, this::attempt);
        result.addListener(_ -> {
            if (!result.isSuccess()) closeAttemptsBut(null);
        });
    }

    /** Never completes before this returns. Cancelling the future closes what was opened. */
    Future<T> start() {
        loop.execute(this::prepareTls);
        return result;
    }

    private void prepareTls() {
        ClientTlsOptions options = endpoint.tls();
        if (options == null) {
            resolve();
            return;
        }
        after(contexts.get(loop, options, endpoint.triesHttp2()), context -> {
            tls = context;
            resolve();
        });
    }

    private void resolve() {
        String path = endpoint.address().unixPath();
        if (path != null) {
            untried.add(loop.platform().io().unixAddress(path));
            attempt();
            return;
        }
        after(resolver.resolve(endpoint.address().bareHost()), addresses -> {
            Predicate<InetSocketAddress> gate = endpoint.tunnelGate();
            for (InetAddress address : addresses) {
                InetSocketAddress candidate =
                        new InetSocketAddress(address, endpoint.address().port());
                if (gate == null || gate.test(candidate)) untried.add(candidate);
            }
            if (untried.isEmpty()) result.tryFailure(new ProhibitedException());
            else attempt();
        });
    }

    private void attempt() {
        SocketAddress address = untried.poll();
        if (address == null || result.isDone()) return;
        Channel channel;
        try {
            channel = open(address);
        } catch (ChannelException e) {
            result.tryFailure(e);
            return;
        }
        attempts.add(channel);
        if (!untried.isEmpty()) nextAttempt.restart(attemptDelay);
        after(
                loop.eventLoop().register(channel),
                _ -> channel.connect(address).addListener(connect -> {
                    if (connect.isSuccess()) connected(channel);
                    else failed(channel, address, connect.cause());
                }));
    }

    private Channel open(SocketAddress address) {
        IoTransport io = loop.platform().io();
        boolean tcp = address instanceof InetSocketAddress;
        Channel channel = tcp ? io.tcp().newChannel() : io.unix().newChannel();
        ChannelConfig config = channel.config();
        config.setAllocator(loop.allocator()).setConnectTimeoutMillis(0);
        // A backend may answer and close while we still send. The failed write must not cost us that answer.
        config.setAutoClose(false);
        if (tcp) config.setOption(ChannelOption.TCP_NODELAY, true);
        return channel;
    }

    private void failed(Channel channel, SocketAddress address, Throwable cause) {
        if (!attempts.remove(channel) || result.isDone()) return;
        channel.close();
        if (isBacklogFull(address, cause)) {
            untried.add(address);
            nextAttempt.restart(BACKLOG_PAUSE);
        } else if (!untried.isEmpty()) attempt();
        else if (attempts.isEmpty()) result.tryFailure(cause);
    }

    /** TCP tries again by itself when a listener's queue is full. A Unix socket fails with EAGAIN instead. */
    private static boolean isBacklogFull(SocketAddress address, Throwable cause) {
        return !(address instanceof InetSocketAddress)
                && ConnectionErrors.describe(cause).contains("temporarily unavailable");
    }

    private void connected(Channel channel) {
        if (result.isDone()) return;
        closeAttemptsBut(channel);
        attempts.add(channel);
        ResolvedName.attach(channel, resolver, endpoint.address().bareHost());
        if (!endpoint.preamble().isEmpty()) {
            channel.writeAndFlush(Unpooled.copiedBuffer(endpoint.preamble(), ISO_8859_1));
        }
        if (tls == null) initialize(channel);
        else startTls(channel, tls);
    }

    private void startTls(Channel channel, SslContext context) {
        SslHandler handler;
        try {
            handler = context.newHandler(
                    channel.alloc(), endpoint.tlsName(), endpoint.address().port());
            setServerName(handler.engine(), endpoint.tlsName());
        } catch (IllegalArgumentException e) {
            result.tryFailure(e); // Not a name that TLS can carry.
            return;
        }
        handler.setHandshakeTimeoutMillis(0);
        ChannelInboundHandlerAdapter errors = new ChannelInboundHandlerAdapter() {
            @Override
            public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
                result.tryFailure(cause);
            }
        };
        long began = System.currentTimeMillis();
        channel.pipeline().addLast(errors).addFirst(handler);
        after(handler.handshakeFuture(), _ -> {
            channel.pipeline().remove(errors);
            channel.attr(TLS).set(HandshakeOutcome.by(handler, began));
            initialize(channel);
        });
    }

    private void initialize(Channel channel) {
        after(initializer.apply(channel), result::trySuccess);
    }

    /** Left alone, the engine sends no SNI for a name without a dot, which is how most containers are named. */
    private static void setServerName(SSLEngine engine, String name) {
        if (name.contains(".") || !name.matches("[a-z0-9-]+")) return;
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setServerNames(List.of(new SNIHostName(name)));
        engine.setSSLParameters(parameters);
    }

    private void closeAttemptsBut(@Nullable Channel winner) {
        nextAttempt.cancel();
        untried.clear();
        List<Channel> all = List.copyOf(attempts);
        attempts.clear();
        for (Channel channel : all) {
            if (!channel.equals(winner) && channel.isRegistered()) channel.close();
        }
    }

    private <S> void after(Future<S> step, Consumer<S> next) {
        step.addListener(_ -> {
            if (result.isDone()) return;
            if (step.isSuccess()) next.accept(step.getNow());
            else result.tryFailure(step.cause());
        });
    }
}
