package d2o.protocol.http2.framing;

import static io.netty.handler.codec.http2.Http2CodecUtil.CONNECTION_STREAM_ID;
import static io.netty.handler.codec.http2.Http2Error.ENHANCE_YOUR_CALM;
import static io.netty.handler.codec.http2.Http2Error.FLOW_CONTROL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.PROTOCOL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.REFUSED_STREAM;
import static io.netty.handler.codec.http2.Http2Error.STREAM_CLOSED;
import static io.netty.handler.codec.http2.Http2Exception.connectionError;
import static io.netty.handler.codec.http2.Http2Exception.streamError;
import static java.util.Objects.requireNonNull;

import d2o.http.Body;
import d2o.protocol.wire.FieldBlock;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2FrameAdapter;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Settings;
import org.jspecify.annotations.Nullable;

/** Decides what each of the client's frames means in the state of its stream (RFC 9113, 5.1 and 8.1). */
final class FrameListener extends Http2FrameAdapter {
    /** In a row. They take up no window, so nothing else bounds them. */
    private static final int MAX_EMPTY_DATA_FRAMES = 2;

    private final FramedConnection connection;
    private final FramedConnection.Listener events;
    private final StreamTable streams;
    private final FieldBlockDecoder decoder;
    private int emptyDataFrames;
    private boolean progress;

    FrameListener(FramedConnection connection, FramedConnection.Listener events, FieldBlockDecoder decoder) {
        this.connection = connection;
        this.events = events;
        this.streams = connection.streams();
        this.decoder = decoder;
    }

    /** Whether one of the usual frames has come since the last call. */
    boolean takeProgress() {
        boolean seen = progress;
        progress = false;
        return seen;
    }

    @Override
    public void onHeadersRead(ChannelHandlerContext context, int id, Http2Headers unused, int padding, boolean last)
            throws Http2Exception {
        onHeaders(id, Priority.DEFAULT, last);
    }

    @Override
    public void onHeadersRead(
            ChannelHandlerContext context,
            int id,
            Http2Headers unused,
            int parent,
            short weight,
            boolean exclusive,
            int padding,
            boolean last)
            throws Http2Exception {
        onHeaders(id, new Priority(parent, weight, exclusive), last);
    }

    @Override
    public int onDataRead(ChannelHandlerContext context, int id, ByteBuf data, int padding, boolean last)
            throws Http2Exception {
        int size = data.readableBytes() + padding;
        progress = true;
        connection.refillWindow(size);
        Stream stream = find(id);
        if (stream == null) {
            if (!streams.isIgnored(id)) streams.closed().checkData(id);
            return size;
        }
        checkReceiving(stream);
        if (!requireNonNull(stream.receiveWindow).receive(size)) {
            throw streamError(id, FLOW_CONTROL_ERROR, "stream %d has overrun its window", id);
        }
        emptyDataFrames = last || data.isReadable() ? 0 : emptyDataFrames + 1;
        if (emptyDataFrames > MAX_EMPTY_DATA_FRAMES) throw connectionError(ENHANCE_YOUR_CALM, "too many empty frames");
        countBody(stream, data.readableBytes(), last);
        if (last) stream.receiveWindow = null;
        connection.consume(stream, padding);
        requireNonNull(stream.listener).onData(data);
        if (last) endRequest(stream, null);
        return size;
    }

    @Override
    public void onPriorityRead(ChannelHandlerContext context, int id, int parent, short weight, boolean exclusive) {
        connection.onClientPriority(id, new Priority(parent, weight, exclusive));
    }

    @Override
    public void onRstStreamRead(ChannelHandlerContext context, int id, long code) throws Http2Exception {
        Stream stream = find(id);
        if (stream != null) connection.close(stream);
    }

    @Override
    public void onWindowUpdateRead(ChannelHandlerContext context, int id, int increment) throws Http2Exception {
        progress = true;
        if (id == CONNECTION_STREAM_ID) {
            connection.sender().growConnectionWindow(increment);
            events.onWindowUpdate();
            return;
        }
        Stream stream = find(id);
        if (stream == null) return;
        connection.sender().changeWindow(stream, increment);
        requireNonNull(stream.listener).onWindowUpdate();
    }

    @Override
    public void onSettingsRead(ChannelHandlerContext context, Http2Settings settings) throws Http2Exception {
        connection.apply(settings);
        connection.reply().settingsAck();
    }

    @Override
    public void onPingRead(ChannelHandlerContext context, long data) throws Http2Exception {
        progress = true;
        connection.reply().pingAck(data);
    }

    @Override
    public void onPingAckRead(ChannelHandlerContext context, long data) {
        events.onPingAck();
    }

    @Override
    public void onGoAwayRead(ChannelHandlerContext context, int lastId, long code, ByteBuf reason) {
        connection.onGoAway(lastId);
    }

    @Override
    public void onPushPromiseRead(
            ChannelHandlerContext context, int id, int promisedId, Http2Headers unused, int padding)
            throws Http2Exception {
        throw connectionError(PROTOCOL_ERROR, "a client cannot push");
    }

    private void onHeaders(int id, Priority priority, boolean last) throws Http2Exception {
        FieldBlock block = decoder.take();
        progress = true;
        emptyDataFrames = 0;
        if (streams.isIgnored(id)) return;
        if (id % 2 == 1 && streams.isIdle(id)) {
            onRequest(id, block, priority, last);
            return;
        }
        Stream stream = find(id);
        if (stream == null) streams.closed().checkHeaders(id);
        else onTrailers(stream, block, last);
    }

    private void onRequest(int id, FieldBlock head, Priority priority, boolean last) throws Http2Exception {
        streams.useRequestId(id);
        if (connection.isFull()) throw streamError(id, REFUSED_STREAM, "too many streams are open");
        // A head that was cut short has earned a 431, whatever it now lacks.
        if (!head.isTooLarge()) checkWellFormed(id, head.defectAsHead());
        Stream stream = connection.open(id, !last);
        stream.bodyBytesLeft = head.contentLength();
        countBody(stream, 0, last);
        if (!priority.equals(Priority.DEFAULT)) connection.onClientPriority(id, priority);
        events.onRequest(stream, head);
    }

    private void onTrailers(Stream stream, FieldBlock trailers, boolean last) throws Http2Exception {
        checkReceiving(stream);
        checkWellFormed(stream.id(), last ? trailers.defectAsTrailers() : "trailers must end the stream");
        countBody(stream, 0, true);
        stream.receiveWindow = null;
        endRequest(stream, trailers);
    }

    private void endRequest(Stream stream, @Nullable FieldBlock trailers) {
        requireNonNull(stream.listener).onEnd(trailers);
        stream.receiving = false;
        if (!stream.sending) connection.close(stream);
    }

    /** Null if the stream is closed or ignored. */
    private @Nullable Stream find(int id) throws Http2Exception {
        if (streams.isIdle(id) && !streams.isIgnored(id)) {
            throw connectionError(PROTOCOL_ERROR, "stream %d has not been opened", id);
        }
        return streams.get(id);
    }

    private static void checkReceiving(Stream stream) throws Http2Exception {
        if (stream.reserved) throw connectionError(PROTOCOL_ERROR, "stream %d is reserved", stream.id());
        if (!stream.receiving) throw streamError(stream.id(), STREAM_CLOSED, "stream %d has ended", stream.id());
    }

    private static void checkWellFormed(int id, @Nullable String defect) throws Http2Exception {
        if (defect != null) throw streamError(id, PROTOCOL_ERROR, "%s", defect);
    }

    private static void countBody(Stream stream, int bytes, boolean last) throws Http2Exception {
        if (stream.bodyBytesLeft == Body.UNKNOWN_LENGTH) return;
        stream.bodyBytesLeft -= bytes;
        if (stream.bodyBytesLeft < 0 || (last && stream.bodyBytesLeft > 0)) {
            throw streamError(stream.id(), PROTOCOL_ERROR, "the body does not match its content-length");
        }
    }
}
