package d2o.client;

import static java.util.Objects.requireNonNull;

import d2o.codec.Http1Encoder;
import d2o.codec.ParsedFields;
import d2o.dial.ConnectionErrors;
import d2o.dial.ResolvedName;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Deadline;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.codec.PrematureChannelClosureException;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An HTTP/1.1 connection to a backend. It carries one call at a time, and so is its own stream. */
final class Http1ClientConnection extends ChannelInboundHandlerAdapter implements ClientConnection, ClientStream {
    private enum Phase {
        HEAD,
        BODY,
        TUNNEL,
        /** The call hears of it when the input at hand is used up: only then is it known that nothing follows. */
        COMPLETE
    }

    private final ConnectionPool pool;
    private final Channel channel;
    private final ResponseDecoder decoder = new ResponseDecoder();
    private final Deadline idle;
    private @Nullable ClientCall call;
    private @Nullable Request request;
    private @Nullable Headers trailers;
    private Phase phase = Phase.HEAD;
    private boolean used;
    private boolean reusable = true;
    private boolean chunked;
    private boolean requestSent;
    private boolean endsWithConnection;
    private boolean flushIsDue;

    Http1ClientConnection(ConnectionPool pool, Channel channel, Duration keepalive) {
        this.pool = pool;
        this.channel = channel;
        this.idle = new Deadline(pool.loop(), this::close);
        channel.pipeline().addLast(decoder, this);
        idle.restart(keepalive);
    }

    @Override
    public int capacity() {
        return 1;
    }

    @Override
    public Future<?> closeFuture() {
        return channel.closeFuture();
    }

    @Override
    public boolean hasRoom() {
        return call == null && reusable && channel.isActive() && !ResolvedName.hasMoved(channel);
    }

    @Override
    public boolean isUsed() {
        return used;
    }

    @Override
    public int activeCalls() {
        return call == null ? 0 : 1;
    }

    @Override
    public void open(ClientCall call) {
        this.call = call;
        idle.stop();
        call.onStream(this, used);
    }

    @Override
    public void close() {
        reusable = false;
        channel.close();
    }

    @Override
    public Channel channel() {
        return channel;
    }

    @Override
    public void sendHead(Request request, long length) {
        if (pool.endpoint().tunnelGate() != null) {
            becomeTunnel(requireNonNull(call), 200, new Headers());
            return;
        }
        this.request = request;
        phase = Phase.HEAD;
        trailers = null;
        chunked = length < 0;
        requestSent = length == 0;
        boolean last = requireNonNull(call).options().keepalive.isZero();
        reusable = !last && !request.headers().hasToken("connection", "close");
        decoder.expectResponseTo(request);
        channel.write(RequestEncoder.head(channel.alloc(), request, length, last));
    }

    @Override
    public void sendData(ByteBuf chunk) {
        if (chunked) channel.write(Http1Encoder.chunkSize(channel.alloc(), chunk.readableBytes(), 0));
        channel.write(chunk);
        if (chunked) channel.write(Http1Encoder.endChunk(channel.alloc().ioBuffer(2)));
    }

    @Override
    public void sendEnd(@Nullable Headers trailers) {
        requestSent = true;
        if (chunked) channel.write(Http1Encoder.lastChunk(channel.alloc(), trailers));
        if (phase == Phase.TUNNEL) channel.write(Unpooled.EMPTY_BUFFER).addListener(_ -> closeOutput());
    }

    /** Requests that leave together wake their backend once. */
    @Override
    public void flush() {
        if (flushIsDue) return;
        flushIsDue = true;
        pool.loop().deferred().add(() -> {
            flushIsDue = false;
            channel.flush();
        });
    }

    @Override
    public boolean isWritable() {
        return channel.isWritable();
    }

    @Override
    public boolean mayBeRefused() {
        return false;
    }

    @Override
    public void consumed(int bytes, int queued) {
        if (queued == 0) channel.config().setAutoRead(true);
    }

    @Override
    public void abort() {
        call = null;
        close();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        try {
            if (call != null) receive(call, message);
        } finally {
            ReferenceCountUtil.release(message);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        if (decoder.sawSurplus()) reusable = false;
        if (call == null && !reusable) close();
        else if (call != null && phase == Phase.COMPLETE) pool.loop().deferred().add(this::completeIfDue);
        else if (call != null) call.onPause();
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (call != null && channel.isWritable()) call.onWritable();
    }

    /** A backend that has sent close_notify may wait for ours before it closes the socket. */
    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof SslCloseCompletionEvent ending && ending.isSuccess()) close();
        context.fireUserEventTriggered(event);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        idle.cancel();
        if (phase == Phase.TUNNEL) phase = Phase.COMPLETE;
        lose("the connection was closed");
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        lose(ConnectionErrors.describe(cause));
    }

    private void receive(ClientCall call, Object message) {
        if (phase == Phase.TUNNEL) {
            if (message instanceof ByteBuf bytes) pass(call, bytes);
            return;
        }
        Throwable fault = ((HttpObject) message).decoderResult().cause();
        if (fault != null) {
            boolean cut = fault instanceof PrematureChannelClosureException;
            call.onBroken(cut ? Fault.BROKEN : Fault.MALFORMED, ConnectionErrors.describe(fault));
        } else if (message instanceof HttpResponse head) {
            receiveHead(call, head);
        } else if (phase == Phase.BODY && message instanceof HttpContent content) {
            if (content instanceof LastHttpContent last) {
                if (endsWithConnection && wasCutOff()) {
                    call.onBroken(Fault.BROKEN, "the connection was closed without TLS's close_notify");
                    return;
                }
                phase = Phase.COMPLETE;
                trailers = ParsedFields.trailersOf(last);
                decoder.expectNothing();
            }
            if (content.content().isReadable()) pass(call, content.content());
        }
    }

    private void receiveHead(ClientCall call, HttpResponse head) {
        Request asked = requireNonNull(request);
        int status = head.status().code();
        Headers headers = ParsedFields.of(head);
        String fault = fault(head, headers, asked);
        if (fault != null) {
            call.onBroken(Fault.MALFORMED, fault);
        } else if (status == 101 || (status / 100 == 2 && RequestHeadRules.isConnect(asked))) {
            becomeTunnel(call, status, headers);
        } else if (status < 200) {
            call.onInformational(status, headers);
        } else {
            phase = Phase.BODY;
            // After an early answer, it is not known how much of the request the backend has read.
            reusable &= isKeptAlive(head, headers) && (requestSent || status < 300);
            boolean coded = headers.contains("transfer-encoding");
            // The parser has checked it, and left only one.
            String stated = headers.get("content-length");
            long length = stated == null || coded ? Body.UNKNOWN_LENGTH : Long.parseLong(stated);
            // A backend that states the length of what a 204 cannot have may yet send it, ahead of its next response.
            if (status == 204 && length > 0) reusable = false;
            endsWithConnection = stated == null && !coded && Response.allowsContent(status) && !asked.isHead();
            call.onHead(status, headers, length);
        }
    }

    private void becomeTunnel(ClientCall call, int status, Headers headers) {
        phase = Phase.TUNNEL;
        reusable = false;
        chunked = false;
        decoder.stopParsing();
        call.onTunnel(status, headers);
    }

    /** What the parser lets through, but we could not pass on faithfully. */
    private static @Nullable String fault(HttpResponse head, Headers headers, Request request) {
        int status = head.status().code();
        if (status < 100 || status > 999) return "status " + status;
        if (!head.protocolVersion().protocolName().equals("HTTP")) return "not HTTP";
        if (status == 101 && !request.headers().contains("upgrade")) return "an upgrade that was not asked for";
        if (!headers.contains("transfer-encoding")) return null;
        List<String> codings = headers.tokens("transfer-encoding");
        boolean known = codings.size() == 1 && codings.getFirst().equalsIgnoreCase("chunked");
        return known ? null : "a transfer coding other than chunked";
    }

    private static boolean isKeptAlive(HttpResponse head, Headers headers) {
        return !headers.hasToken("connection", "close")
                && (head.protocolVersion().isKeepAliveDefault() || headers.hasToken("connection", "keep-alive"));
    }

    /** Borrows {@code bytes}. */
    private void pass(ClientCall call, ByteBuf bytes) {
        if (!call.onData(bytes.retain())) channel.config().setAutoRead(false);
    }

    /** The call may have been cancelled meanwhile, or completed as its connection closed. */
    private void completeIfDue() {
        if (call != null && phase == Phase.COMPLETE) complete(call);
    }

    /** Returns to the pool first, so that a listener's next request finds this connection. */
    private void complete(ClientCall finished) {
        Headers received = trailers;
        call = null;
        request = null;
        used = true;
        finished.leaveStream();
        if (reusable && requestSent && channel.isActive()) {
            channel.config().setAutoRead(true);
            idle.restart(finished.options().keepalive);
            pool.offer(this);
        } else {
            close();
        }
        finished.onEnd(received);
    }

    private void lose(String reason) {
        ClientCall lost = call;
        reusable = false;
        if (lost != null && phase == Phase.COMPLETE) {
            complete(lost);
            return;
        }
        abort();
        if (lost == null) return;
        if (phase == Phase.HEAD && !decoder.hasHeard()) lost.onClosedEarly(reason + " before the response");
        else lost.onBroken(Fault.BROKEN, reason + " during the response");
    }

    /** Anyone on the way can close a connection; only the backend can say so in TLS (RFC 9112, 9.8). */
    private boolean wasCutOff() {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        return tls != null && !tls.sslCloseFuture().isSuccess();
    }

    private void closeOutput() {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        if (tls != null) tls.closeOutbound();
        else ((DuplexChannel) channel).shutdownOutput();
    }
}
