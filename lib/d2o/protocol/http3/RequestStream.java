package d2o.protocol.http3;

import static io.netty.handler.codec.http3.Http3ErrorCode.H3_FRAME_ERROR;
import static io.netty.handler.codec.http3.Http3ErrorCode.H3_INTERNAL_ERROR;
import static io.netty.handler.codec.http3.Http3ErrorCode.H3_MESSAGE_ERROR;
import static io.netty.handler.codec.http3.Http3ErrorCode.H3_NO_ERROR;
import static io.netty.handler.codec.http3.Http3ErrorCode.H3_REQUEST_CANCELLED;
import static io.netty.handler.codec.http3.Http3ErrorCode.H3_REQUEST_INCOMPLETE;

import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.protocol.wire.FieldBlock;
import d2o.protocol.wire.FieldBlocks;
import d2o.protocol.wire.RequestRules;
import d2o.protocol.wire.StallTimer;
import d2o.protocol.wire.WriteBacklog;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http3.Http3DataFrame;
import io.netty.handler.codec.http3.Http3ErrorCode;
import io.netty.handler.codec.http3.Http3Exception;
import io.netty.handler.codec.http3.Http3Headers;
import io.netty.handler.codec.http3.Http3HeadersFrame;
import io.netty.handler.codec.http3.Http3HeadersValidationException;
import io.netty.handler.codec.quic.QuicException;
import io.netty.handler.codec.quic.QuicStreamChannel;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One request's stream, from its first byte on. It turns frames into an {@link Http3Transport}, and ends the stream. */
final class RequestStream extends ChannelInboundHandlerAdapter {
    private static final Set<String> METHODS_WITH_CONTENT = Set.of("POST", "PUT", "PATCH", "CONNECT");

    /** Netty closes a stream with a FIN. That must not overtake a reset, or a part would pass for the whole. */
    private static final Duration RESET_DELIVERY = Duration.ofSeconds(5);

    private final Http3Session session;
    private final QuicStreamChannel channel;
    private final HeadMeter meter;
    private final WriteCoalescer output;
    private final FrameBoundaries boundaries = new FrameBoundaries();
    private final StallTimer headStall = new StallTimer();

    /** HEADERS does not say whether a body follows, so the head waits here until that is known. */
    private @Nullable Http3Headers head;

    private @Nullable Http3Transport transport;
    private @Nullable Headers trailers;
    private boolean cut;

    RequestStream(Http3Session session, QuicStreamChannel channel) {
        this.session = session;
        this.channel = channel;
        this.output = new WriteCoalescer(channel);
        this.meter = new HeadMeter(session.peer().connectionMemory());
    }

    long id() {
        return channel.streamId();
    }

    WriteBacklog backlog() {
        return session.backlog();
    }

    QuicStreamChannel channel() {
        return channel;
    }

    WriteCoalescer output() {
        return output;
    }

    // Events of the stream.

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        context.pipeline().addFirst(output, boundaries, meter);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object frame) {
        meter.onFrame();
        try {
            if (cut) return;
            if (frame instanceof Http3HeadersFrame headers) onHeaders(headers.headers());
            else if (frame instanceof Http3DataFrame data) onData(data.content());
        } finally {
            ReferenceCountUtil.release(frame);
        }
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
        if (cut || channel.isInputShutdown()) return;
        if (head != null && announcesBody(head)) open(true);
        if (transport != null && transport.wantsInput()) context.read();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        // Unlike the event before it, this one comes only if the body had its declared length.
        if (cut || !(event instanceof ChannelInputShutdownReadComplete)) return;
        if (head == null && transport == null) reset(H3_REQUEST_INCOMPLETE, Failure.clientLeft());
        else if (boundaries.isWithinFrame()) onTruncatedFrame();
        else if (transport == null) open(false);
        else transport.onRequestEnd(trailers);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        switch (cause) {
            case QuicException _, IOException _ -> onClientLeft();
            case Http3Exception fault -> reset(fault.errorCode(), malformed());
            case Http3HeadersValidationException _, DecoderException _, IllegalArgumentException _ ->
                reset(H3_MESSAGE_ERROR, malformed());
            default -> {
                session.peer().report(cause);
                reset(H3_INTERNAL_ERROR, cause);
            }
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        if (cut) return;
        if (transport != null) transport.abandon(Failure.clientLeft());
        session.release(this, false);
    }

    // For the session.

    void checkStopped() {
        boolean answered = transport != null && transport.isAnswered();
        if (!cut && !answered && Quiche.isOver(session.channel(), id())) onClientLeft();
    }

    void checkTimeouts(Duration receiveLimit, Duration sendLimit, long now) {
        checkStopped();
        if (cut) return;
        if (transport != null) transport.checkTimeouts(receiveLimit, sendLimit, now);
        else if (headStall.hasOutlasted(receiveLimit, true, now)) reset(H3_REQUEST_INCOMPLETE, Failure.clientLeft());
    }

    // Ways to end early.

    void onClientLeft() {
        if (transport != null && transport.isAnswered()) {
            stopUpload();
        } else if (cutShort(Failure.clientLeft())) {
            boolean stopped = Quiche.isOver(session.channel(), id());
            sendReset(H3_REQUEST_CANCELLED);
            if (stopped) channel.close();
        }
    }

    /** Asks the client to send no more, without harm to a complete response (RFC 9114, 4.1). */
    void stopUpload() {
        if (!cutShort(Failure.clientLeft())) return;
        stopInput(H3_NO_ERROR);
        channel.close();
        session.release(this, true);
    }

    void reset(Http3ErrorCode error, Throwable cause) {
        if (!cutShort(cause)) return;
        session.count(error);
        sendReset(error);
    }

    /** Ends the exchange now and the stream later: a reset makes clients drop what they have yet to read. */
    void resetAfter(Duration delay, Http3ErrorCode error, Throwable cause) {
        if (!cutShort(cause)) return;
        session.count(error);
        session.peer().loop().schedule(delay, () -> sendReset(error));
    }

    /** An error of the whole connection (RFC 9114, 7.1). */
    private void onTruncatedFrame() {
        reset(H3_FRAME_ERROR, malformed());
        session.channel().close(true, H3_FRAME_ERROR.code(), Unpooled.EMPTY_BUFFER);
    }

    private boolean cutShort(Throwable cause) {
        if (cut) return false;
        cut = true;
        head = null;
        if (transport != null) transport.abandon(cause);
        return true;
    }

    private void sendReset(Http3ErrorCode error) {
        if (channel.isActive()) {
            channel.shutdownOutput(error.code());
            stopInput(error);
            Future<?> closing = session.peer().loop().schedule(RESET_DELIVERY, channel::close);
            channel.closeFuture().addListener(_ -> closing.cancel(false));
        }
        session.release(this, true);
    }

    private void stopInput(Http3ErrorCode error) {
        if (channel.isInputShutdown()) return;
        channel.shutdownInput(error.code());
        session.onUploadStopped();
    }

    // The request.

    private void onHeaders(Http3Headers block) {
        if (head == null && transport == null) {
            head = block;
            return;
        }
        if (head != null) open(true);
        try {
            trailers = FieldBlocks.trailers(FieldBlock.of(block));
        } catch (Failure failure) {
            if (transport != null) transport.refuse(failure);
        }
    }

    private void onData(ByteBuf data) {
        if (head != null) open(true);
        if (!cut && transport != null) transport.onData(data);
    }

    /** Otherwise the end of the stream is likely on its way in another packet, and a GET must not gain a body. */
    private static boolean announcesBody(Http3Headers head) {
        return head.contains(HttpHeaderNames.CONTENT_LENGTH)
                || head.contains(HttpHeaderNames.EXPECT)
                || METHODS_WITH_CONTENT.contains(String.valueOf(head.method()));
    }

    private void open(boolean hasBody) {
        FieldBlock block = FieldBlock.of(Objects.requireNonNull(head));
        head = null;
        long bodyLength = hasBody ? block.contentLength() : 0;
        Request request;
        Failure refusal = null;
        try {
            request = session.fields().request(block);
        } catch (Failure failure) {
            request = session.fields().unreadable(block);
            refusal = failure;
        }
        transport = new Http3Transport(session, this, request, bodyLength);
        session.fields().hold(transport.exchange());
        if (refusal == null)
            refusal = session.rules().refusal(transport.exchange().originalRequest());
        if (refusal == null) transport.exchange().start();
        else transport.refuse(refusal);
    }

    private static Failure malformed() {
        return RequestRules.malformed("it breaks the rules of HTTP/3");
    }
}
