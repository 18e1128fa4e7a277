package d2o.protocol.http2.framing;

import static io.netty.handler.codec.http2.Http2CodecUtil.CONNECTION_STREAM_ID;
import static io.netty.handler.codec.http2.Http2Error.FLOW_CONTROL_ERROR;
import static io.netty.handler.codec.http2.Http2Exception.streamError;
import static java.util.Objects.requireNonNull;

import d2o.http.Headers;
import d2o.protocol.wire.ConnectionWriter;
import d2o.protocol.wire.WriteListener;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Exception;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Sends responses within the client's windows (RFC 9113, 5.2). Content waits for the next flush, when all that compete
 * are known, and then goes by priority for as long as the channel takes it. What a closed stream is given is dropped.
 */
public final class StreamSender extends ChannelOutboundHandlerAdapter {
    /** A piece of content, or else the trailers. */
    record Part(ByteBuf content, @Nullable Headers trailers, boolean last, WriteListener listener) {}

    private final FrameBuffer buffer;
    private final FrameWriter writer;
    private final PriorityTree priorities;
    private final ConnectionWriter connectionWriter;
    private final Consumer<Stream> closer;
    private int window = Http2CodecUtil.DEFAULT_WINDOW_SIZE;

    /** @param closer is given each stream whose last open side has ended */
    StreamSender(
            FrameBuffer buffer,
            FrameWriter writer,
            PriorityTree priorities,
            ConnectionWriter connectionWriter,
            Consumer<Stream> closer) {
        this.buffer = buffer;
        this.writer = writer;
        this.priorities = priorities;
        this.connectionWriter = connectionWriter;
        this.closer = closer;
    }

    /** The connection's window. */
    public int window() {
        return window;
    }

    /** An informational head, or one that content will follow. */
    public void sendHead(Stream stream, int status, Headers headers) {
        stream.reserved = false;
        if (stream.sending) writer.head(stream.id(), status, headers, false, null);
    }

    /** Whether so much content is too little to compete, and neither a window nor the socket would hold it back. */
    public boolean canSendAtOnce(Stream stream, long length) {
        return length >= 0
                && length <= FrameWriter.MAX_COPIED_BYTES
                && buffer.makeRoom()
                && length <= Math.min(window, stream.sendWindow);
    }

    /** Sends a whole response whose content is empty, or passes {@link #canSendAtOnce}. Borrows {@code content}. */
    public void sendAtOnce(Stream stream, int status, Headers headers, ByteBuf content, WriteListener listener) {
        int length = content.readableBytes();
        if (!stream.sending) {
            listener.onWritten(false);
            return;
        }
        writer.head(stream.id(), status, headers, length == 0, length == 0 ? listener : null);
        if (length > 0) writeData(stream, content, length, true, listener);
        endSending(stream);
    }

    /** Takes ownership of {@code content}. */
    public void sendData(Stream stream, ByteBuf content, boolean last, WriteListener listener) {
        enqueue(stream, new Part(content, null, last, listener));
    }

    public void sendTrailers(Stream stream, Headers trailers, WriteListener listener) {
        enqueue(stream, new Part(Unpooled.EMPTY_BUFFER, trailers, true, listener));
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        while (window > 0 && buffer.isWritable()) {
            Stream stream = priorities.next();
            if (stream == null) break;
            sendNextFrame(stream);
        }
        context.flush();
    }

    void growConnectionWindow(int increment) throws Http2Exception {
        window = sum(CONNECTION_STREAM_ID, window, increment);
        connectionWriter.flushSoon();
    }

    /** @param change negative if the client has lowered its initial window */
    void changeWindow(Stream stream, int change) throws Http2Exception {
        stream.sendWindow = sum(stream.id(), stream.sendWindow, change);
        if (stream.hasUnsent()) schedule(stream);
    }

    /** Drops what a closed stream had waiting. */
    void discard(Stream stream) {
        while (stream.hasUnsent()) drop(requireNonNull(stream.unsent).remove());
    }

    private void enqueue(Stream stream, Part part) {
        if (!stream.sending) {
            drop(part);
            return;
        }
        if (stream.unsent == null) stream.unsent = new ArrayDeque<>(2);
        stream.unsent.add(part);
        sendEmptyParts(stream);
        schedule(stream);
    }

    private void schedule(Stream stream) {
        priorities.setReady(stream, stream.hasUnsent() && stream.sendWindow > 0);
        connectionWriter.flushSoon();
    }

    private void sendNextFrame(Stream stream) {
        Part part = requireNonNull(stream.unsent).element();
        int allowed = Math.min(FrameWriter.MAX_PAYLOAD, Math.min(window, stream.sendWindow));
        priorities.charge(stream, Math.min(allowed, part.content().readableBytes()));
        if (part.content().readableBytes() > allowed) writeData(stream, part.content(), allowed, false, null);
        else finish(stream, stream.unsent.remove());
        sendEmptyParts(stream);
        priorities.setReady(stream, stream.hasUnsent() && stream.sendWindow > 0);
    }

    /** The end of a stream needs no window, and so does not wait for a turn. */
    private void sendEmptyParts(Stream stream) {
        while (stream.hasUnsent()
                && !requireNonNull(stream.unsent).element().content().isReadable()) {
            finish(stream, stream.unsent.remove());
        }
    }

    private void finish(Stream stream, Part part) {
        if (part.trailers() != null) writer.trailers(stream.id(), part.trailers(), part.listener());
        else writeData(stream, part.content(), part.content().readableBytes(), part.last(), part.listener());
        part.content().release();
        if (part.last()) endSending(stream);
    }

    private void writeData(Stream stream, ByteBuf content, int length, boolean last, @Nullable WriteListener listener) {
        window -= length;
        stream.sendWindow -= length;
        writer.data(stream.id(), content, length, last, listener);
    }

    private void endSending(Stream stream) {
        stream.sending = false;
        if (!stream.receiving) closer.accept(stream);
    }

    private static void drop(Part part) {
        part.content().release();
        part.listener().onWritten(false);
    }

    private static int sum(int streamId, int window, int change) throws Http2Exception {
        long sum = (long) window + change;
        if (sum > Integer.MAX_VALUE) throw streamError(streamId, FLOW_CONTROL_ERROR, "the window is too large");
        return (int) sum;
    }
}
