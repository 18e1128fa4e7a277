package d2o.protocol.http3;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Protocol;
import d2o.testing.TestServer;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.handler.codec.http3.DefaultHttp3DataFrame;
import io.netty.handler.codec.http3.DefaultHttp3Headers;
import io.netty.handler.codec.http3.DefaultHttp3HeadersFrame;
import io.netty.handler.codec.http3.Http3;
import io.netty.handler.codec.http3.Http3ClientConnectionHandler;
import io.netty.handler.codec.http3.Http3DataFrame;
import io.netty.handler.codec.http3.Http3ErrorCode;
import io.netty.handler.codec.http3.Http3GoAwayFrame;
import io.netty.handler.codec.http3.Http3Headers;
import io.netty.handler.codec.http3.Http3HeadersFrame;
import io.netty.handler.codec.http3.Http3RequestStreamFrame;
import io.netty.handler.codec.quic.QuicChannel;
import io.netty.handler.codec.quic.QuicSslContextBuilder;
import io.netty.handler.codec.quic.QuicStreamChannel;
import io.netty.handler.codec.quic.QuicStreamFrame;
import io.netty.handler.codec.quic.QuicStreamResetException;
import io.netty.handler.codec.quic.QuicStreamType;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/** An HTTP/3 client whose streams a test drives by hand: it sends whatever it is told, and reads only if asked to. */
public final class StreamClient implements AutoCloseable {
    private static final int STREAM_WINDOW = 64 * 1024;

    /** The IDs in the server's GOAWAY frames. */
    final List<Long> goAways = new CopyOnWriteArrayList<>();

    private final EventLoopGroup thread = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    private final QuicChannel connection;

    public StreamClient(TestServer server) {
        var tls = QuicSslContextBuilder.forClient()
                .trustManager(Certificates.localhost().ca().toFile())
                .applicationProtocols("h3")
                .build();
        int port = server.port(Protocol.H3);
        Channel socket = new Bootstrap()
                .group(thread)
                .channel(NioDatagramChannel.class)
                .handler(Http3.newQuicClientCodecBuilder()
                        .sslEngineProvider(channel -> tls.newEngine(channel.alloc(), "localhost", port))
                        .initialMaxData(1 << 30)
                        .initialMaxStreamDataBidirectionalLocal(STREAM_WINDOW)
                        .build())
                .bind("127.0.0.1", 0)
                .syncUninterruptibly()
                .channel();
        connection = QuicChannel.newBootstrap(socket)
                .handler(new Http3ClientConnectionHandler(new Control(), null, null, null, true))
                .remoteAddress(new InetSocketAddress("127.0.0.1", port))
                .connect()
                .syncUninterruptibly()
                .getNow();
    }

    /** Sends a request's head, and leaves the stream open. A pseudo-header among {@code fields} replaces ours. */
    public Call open(String method, String path, String... fields) {
        Http3Headers head = new DefaultHttp3Headers(false)
                .method(method)
                .scheme("https")
                .authority("site")
                .path(path);
        for (int i = 0; i < fields.length; i += 2) head.set(fields[i], fields[i + 1]);
        Call call = open();
        call.stream.writeAndFlush(new DefaultHttp3HeadersFrame(head)).awaitUninterruptibly();
        return call;
    }

    public Call open() {
        Call call = new Call();
        Await.until("room for a stream", () -> connection.peerAllowedStreams(QuicStreamType.BIDIRECTIONAL) > 0);
        call.stream =
                Http3.newRequestStream(connection, call).syncUninterruptibly().getNow();
        return call;
    }

    Call get(String path, String... fields) {
        return open("GET", path, fields).end();
    }

    public void awaitClosed() {
        Await.until("the server to close the connection", () -> !connection.isOpen());
    }

    @Override
    public void close() {
        connection.close().awaitUninterruptibly();
        thread.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
    }

    /** One request stream. */
    public static final class Call extends SimpleChannelInboundHandler<Http3RequestStreamFrame> {
        private final StringBuffer body = new StringBuffer();
        private final CompletableFuture<String> outcome = new CompletableFuture<>();
        private QuicStreamChannel stream;
        private String status = "";

        public Call send(String data) {
            send(data.getBytes(ISO_8859_1)).awaitUninterruptibly();
            return this;
        }

        ChannelFuture send(byte[] data) {
            return stream.writeAndFlush(new DefaultHttp3DataFrame(Unpooled.wrappedBuffer(data)));
        }

        /** Bypasses the HTTP/3 codec. */
        public Call sendRaw(int... bytes) {
            ByteBuf raw = Unpooled.buffer();
            for (int each : bytes) raw.writeByte(each);
            stream.pipeline().firstContext().writeAndFlush(raw).awaitUninterruptibly();
            return this;
        }

        Call trailer(String name, String value) {
            stream.writeAndFlush(new DefaultHttp3HeadersFrame(new DefaultHttp3Headers().add(name, value)));
            return this;
        }

        public Call end() {
            stream.eventLoop().execute(() -> {
                ChannelHandlerContext codec = stream.pipeline().firstContext();
                if (codec != null) codec.writeAndFlush(QuicStreamFrame.EMPTY_FIN);
            });
            return this;
        }

        Call reading(boolean reading) {
            stream.config().setAutoRead(reading);
            return this;
        }

        void stopResponse() {
            stream.shutdownInput(Http3ErrorCode.H3_REQUEST_CANCELLED.code()).awaitUninterruptibly();
        }

        void resetRequest() {
            stream.shutdownOutput(Http3ErrorCode.H3_REQUEST_CANCELLED.code()).awaitUninterruptibly();
        }

        void awaitBody(String text) {
            Await.until(text + " in the response", () -> body.indexOf(text) >= 0);
        }

        /** The status and the body of a whole response, or else the name of the error that reset the stream. */
        String outcome() {
            Await.until("the end of the response", outcome::isDone);
            return outcome.join();
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, Http3RequestStreamFrame frame) {
            if (frame instanceof Http3DataFrame data) body.append(data.content().toString(ISO_8859_1));
            else if (frame instanceof Http3HeadersFrame head)
                status = String.valueOf(head.headers().status());
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof ChannelInputShutdownReadComplete) outcome.complete(status + " " + body);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            if (!(cause instanceof QuicStreamResetException reset)) return;
            for (Http3ErrorCode error : Http3ErrorCode.values()) {
                if (error.code() == reset.applicationProtocolCode()) outcome.complete(error.name());
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            outcome.complete("closed");
        }
    }

    private final class Control extends SimpleChannelInboundHandler<Object> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, Object frame) {
            if (frame instanceof Http3GoAwayFrame goAway) goAways.add(goAway.id());
        }
    }
}
