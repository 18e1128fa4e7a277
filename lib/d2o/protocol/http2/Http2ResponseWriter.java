package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.INTERNAL_ERROR;

import d2o.codec.FieldBlockEncoder;
import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.protocol.wire.BodyWriter;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http2.Http2Headers;
import org.jspecify.annotations.Nullable;

/** Writes one response to a stream, no faster than the windows and the socket take it. */
final class Http2ResponseWriter extends BodyWriter implements ChannelFutureListener {
    private final Http2Session session;
    private final Http2Transport transport;
    private final Exchange exchange;
    private final int streamId;
    private int lastBytes;
    private boolean allQueued;

    Http2ResponseWriter(Http2Session session, Http2Transport transport) {
        super(transport.exchange(), session.backlog());
        this.session = session;
        this.transport = transport;
        this.exchange = transport.exchange();
        this.streamId = transport.stream().id();
    }

    /** Takes ownership of {@code response}. */
    void start(Response response) {
        Http2Headers block = FieldBlockEncoder.response(response.status(), response.headers());
        Body body = response.body();
        boolean small =
                !session.ordering().hasUrgentStreams() && session.batch().accepts(transport.stream(), response);
        ByteBuf whole = small ? body.takeWhole() : null;
        if (whole != null) {
            allQueued = true;
            lastBytes = whole.readableBytes();
            session.batch().add(transport.stream(), block, whole, this);
            body.close(null);
        } else {
            session.ordering().onResponse(transport, response);
            startFlowControlled(block, body);
        }
    }

    private void startFlowControlled(Http2Headers block, Body body) {
        ByteBuf whole = body.takeWhole();
        if (whole != null && !whole.isReadable()) {
            whole.release();
            session.writeHeaders(streamId, block, true, lastWrite());
            body.close(null);
            return;
        }
        session.writeHeaders(streamId, block, false, session.channel().newPromise());
        if (whole != null) {
            lastBytes = whole.readableBytes();
            exchange.memory().hold(lastBytes);
            session.writeData(streamId, whole, true, lastWrite());
            body.close(null);
        } else {
            pump(body);
        }
    }

    /** Whether the response needs nothing more from its handler. If so, its last write will end the exchange. */
    boolean isAllQueued() {
        return allQueued;
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        session.writeData(streamId, chunk, false, promiseFor(chunk, session.channel()));
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        if (trailers == null) session.writeData(streamId, Unpooled.EMPTY_BUFFER, true, lastWrite());
        else session.writeHeaders(streamId, FieldBlockEncoder.trailers(trailers), true, lastWrite());
    }

    @Override
    public void onError(Throwable cause) {
        // A reset drops what is queued, and the client should have all that came before the break.
        session.channel().flush();
        transport.reset(INTERNAL_ERROR, cause);
    }

    /** The last write has finished. */
    @Override
    public void operationComplete(ChannelFuture write) {
        if (write.isSuccess()) exchange.outcome().countSent(lastBytes);
        transport.onResponseWritten(write.isSuccess());
    }

    private ChannelPromise lastWrite() {
        allQueued = true;
        transport.onResponseComplete();
        return session.channel().newPromise().addListener(this);
    }
}
