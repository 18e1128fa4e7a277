package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2Error.INTERNAL_ERROR;

import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.protocol.http2.framing.Stream;
import d2o.protocol.http2.framing.StreamSender;
import d2o.protocol.wire.BodyWriter;
import d2o.protocol.wire.WriteListener;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import org.jspecify.annotations.Nullable;

/** Writes one response to a stream, no faster than the windows and the socket take it. */
final class Http2ResponseWriter extends BodyWriter implements WriteListener {
    private final Http2Session session;
    private final Http2Transport transport;
    private final Exchange exchange;
    private final StreamSender sender;
    private final Stream stream;
    private int lastBytes;
    private boolean allQueued;

    Http2ResponseWriter(Http2Session session, Http2Transport transport) {
        super(transport.exchange(), session.backlog());
        this.session = session;
        this.transport = transport;
        this.exchange = transport.exchange();
        this.sender = session.frames().sender();
        this.stream = transport.stream();
    }

    /** Takes ownership of {@code response}. */
    void start(Response response) {
        Body body = response.body();
        boolean atOnce = !stream.isPush()
                && !session.ordering().hasUrgentStreams()
                && sender.canSendAtOnce(stream, body.length());
        ByteBuf whole = body.takeWhole();
        if (whole != null && (atOnce || !whole.isReadable())) {
            sender.sendAtOnce(stream, response.status(), response.headers(), whole, lastWrite(whole.readableBytes()));
            whole.release();
            body.close(null);
            return;
        }
        session.ordering().onResponse(transport, response);
        sender.sendHead(stream, response.status(), response.headers());
        if (whole == null) {
            pump(body);
            return;
        }
        exchange.memory().hold(whole.readableBytes());
        sender.sendData(stream, whole, true, lastWrite(whole.readableBytes()));
        body.close(null);
    }

    /** Whether the response needs nothing more from its handler. If so, its last write will end the exchange. */
    boolean isAllQueued() {
        return allQueued;
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        sender.sendData(stream, chunk, false, listenerFor(chunk));
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        if (trailers == null) sender.sendData(stream, Unpooled.EMPTY_BUFFER, true, lastWrite(0));
        else sender.sendTrailers(stream, trailers, lastWrite(0));
    }

    @Override
    public void onError(Throwable cause) {
        // A reset drops what is queued, and the client should have all that came before the break.
        session.channel().flush();
        transport.reset(INTERNAL_ERROR, cause);
    }

    /** The last write has finished. */
    @Override
    public void onWritten(boolean success) {
        if (success) exchange.outcome().countSent(lastBytes);
        transport.onResponseWritten(success);
    }

    private WriteListener lastWrite(int bytes) {
        lastBytes = bytes;
        allQueued = true;
        transport.onResponseComplete();
        return this;
    }
}
