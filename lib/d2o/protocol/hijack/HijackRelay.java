package d2o.protocol.hijack;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Pipe;
import d2o.http.Pump;
import d2o.loop.Deadline;
import d2o.loop.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.DuplexChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Copies bytes between a client and the Unix socket whose other end an application holds. The application never gets
 * the client's own socket, so TLS, the limits, the log and a stop apply as they do to any tunnel. Confined to the loop.
 */
public final class HijackRelay {
    private final Exchange exchange;
    private final Channel channel;
    private final Duration silenceLimit;
    private final Deadline silence;
    private boolean clientEnded;
    private @Nullable Pipe toClient;
    private @Nullable Pump toApplication;

    private HijackRelay(Exchange exchange, Duration silenceLimit) {
        Loop loop = exchange.loop();
        this.exchange = exchange;
        this.silenceLimit = silenceLimit;
        this.silence = new Deadline(loop, this::close);
        this.channel = loop.platform().io().unix().newChannel();
        // A write that fails must not cost the client what the application wrote before it closed.
        channel.config().setAllocator(loop.allocator()).setAutoRead(false).setAutoClose(false);
        channel.pipeline().addLast(new FromApplication());
    }

    /**
     * Connects to the socket at {@code path}, and completes {@code outcome} with the relay or a {@link Failure}.
     *
     * @param silenceLimit how long the application may write nothing once the client's input has ended. Only a write
     *     would show whether that client has gone, so an IO that is never closed would hold its connection for good
     */
    public static void connect(
            Exchange exchange, Path path, Duration silenceLimit, CompletableFuture<HijackRelay> outcome) {
        try {
            new HijackRelay(exchange, silenceLimit).connect(path, outcome);
        } catch (RuntimeException e) {
            outcome.completeExceptionally(failure(e));
        }
    }

    public static Failure failure(Throwable cause) {
        return Failure.server(503, "service unavailable", "cannot hijack the connection: " + cause.getMessage());
    }

    /**
     * Takes over the connection.
     *
     * @param sendsHead false if the application writes the response's head too
     * @param length of what the application will write, if it has said
     * @param respond must respond with this body
     */
    public void start(boolean sendsHead, long length, Consumer<Body> respond) {
        Body fromClient = exchange.transport().hijack(sendsHead);
        if (fromClient == null) {
            close();
            return;
        }
        toClient = new Pipe(length, new Demand());
        toApplication = new Pump(fromClient, new FromClient());
        respond.accept(toClient);
        toApplication.run();
        exchange.transport().onShutdown(this::close);
    }

    /** The application reads the end of its input, and the client gets what has been read for it so far. */
    public void close() {
        silence.cancel();
        if (toApplication != null) toApplication.stop(null);
        if (toClient != null) toClient.end(null);
        channel.close();
    }

    private void connect(Path path, CompletableFuture<HijackRelay> outcome) {
        Loop loop = exchange.loop();
        ChannelFuture registered = loop.eventLoop().register(channel);
        registered.addListener(_ -> {
            ChannelFuture connected = registered.isSuccess()
                    ? channel.connect(loop.platform().io().unixAddress(path.toString()))
                    : registered;
            connected.addListener(_ -> {
                if (connected.isSuccess()) outcome.complete(this);
                else outcome.completeExceptionally(failure(connected.cause()));
                if (registered.isSuccess()) exchange.onEnd(this::close);
            });
        });
    }

    private void awaitApplication() {
        if (toClient == null || !toClient.hasDemand() || !channel.isOpen()) return;
        if (clientEnded) silence.restart(silenceLimit);
        channel.read();
    }

    private final class Demand implements Pipe.Source {
        @Override
        public void demand() {
            awaitApplication();
        }

        @Override
        public void closed(@Nullable Throwable cause) {
            close();
        }
    }

    private final class FromApplication extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) {
            silence.stop();
            if (toClient == null) ((ByteBuf) bytes).release();
            else toClient.write((ByteBuf) bytes);
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            awaitApplication();
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            if (toApplication != null) toApplication.run();
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            close();
        }

        /** A reset only means that the application closed with input unread. */
        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            close();
        }
    }

    private final class FromClient implements Pump.Sink {
        @Override
        public boolean isReady() {
            return channel.isWritable();
        }

        @Override
        public void onChunk(ByteBuf chunk) {
            int size = chunk.readableBytes();
            exchange.memory().hold(size);
            channel.writeAndFlush(chunk).addListener(_ -> exchange.memory().hold(-size));
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {
            channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(_ -> {
                ((DuplexChannel) channel).shutdownOutput();
                clientEnded = true;
                awaitApplication();
            });
        }

        @Override
        public void onError(Throwable cause) {
            close();
        }
    }
}
