package d2o.protocol.http2;

import static java.util.Objects.requireNonNull;

import d2o.http.Headers;
import d2o.http.Response;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Flags;
import io.netty.handler.codec.http2.Http2FrameTypes;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2HeadersEncoder;
import io.netty.handler.codec.http2.Http2RemoteFlowController;
import io.netty.handler.codec.http2.Http2Stream;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The fast path for small responses: frames them side by side in one buffer. Through Netty's encoder each would cost
 * four buffers and twice as many promises. It sits behind the codec, so that all frames keep their order.
 */
final class ResponseBatch extends ChannelOutboundHandlerAdapter {
    /** For headers and for content, so that each is sure to fit one frame. */
    private static final int MAX_PART_BYTES = 8 * 1024;

    /** HPACK adds at most this to a field's name and value. */
    private static final int FIELD_OVERHEAD = 8;

    private static final int MIN_BYTES = 1024;
    private static final int FULL_BYTES = 16 * 1024;

    private final Http2Session session;
    private final Http2RemoteFlowController windows;
    private final Http2Stream connectionStream;
    private final Http2HeadersEncoder hpack;
    private @Nullable ChannelHandlerContext context;
    private @Nullable Batch current;
    /** Batches tend to be alike, and growing a buffer means copying it. */
    private int expectedBytes = MIN_BYTES;

    ResponseBatch(Http2Session session, Http2ConnectionEncoder encoder) {
        this.session = session;
        this.windows = encoder.flowController();
        this.connectionStream = encoder.connection().connectionStream();
        // There is one header table for the connection, and this is the only way to the encoder that keeps it.
        this.hpack = (Http2HeadersEncoder) encoder.configuration().headersConfiguration();
    }

    /** Whether this response is small, and neither a window nor the socket would hold it back. */
    boolean accepts(Http2Stream stream, Response response) {
        long length = response.body().length();
        return length >= 0
                && length <= MAX_PART_BYTES
                && stream.state() == Http2Stream.State.HALF_CLOSED_REMOTE
                && length <= Math.min(windows.windowSize(stream), windows.windowSize(connectionStream))
                && hasRoom()
                && largestEncoding(response.headers()) <= MAX_PART_BYTES;
    }

    /** Takes ownership of {@code content}. Once it is written, tells {@code listener} and closes the stream. */
    void add(Http2Stream stream, Http2Headers block, ByteBuf content, ChannelFutureListener listener) {
        if (current == null) current = new Batch(session.channel().alloc().ioBuffer(expectedBytes));
        current.streams.add(stream);
        current.listeners.add(listener);
        ByteBuf frames = current.frames;
        try {
            writeHeaders(frames, stream, block, !content.isReadable());
            if (content.isReadable()) writeData(frames, stream, content);
        } catch (Http2Exception e) {
            session.fail(e);
        } finally {
            content.release();
        }
        if (current != null && current.frames.readableBytes() >= FULL_BYTES) emit();
        session.connectionWriter().flushSoon();
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        this.context = context;
    }

    @Override
    public void write(ChannelHandlerContext context, Object frame, ChannelPromise promise) {
        emit();
        context.write(frame, promise);
    }

    @Override
    public void flush(ChannelHandlerContext context) {
        emit();
        context.flush();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        emit();
    }

    /** One read can bring more requests than the channel will queue responses, though the socket would take them. */
    private boolean hasRoom() {
        if (!session.channel().isWritable()) flush(requireNonNull(context));
        return session.channel().isWritable();
    }

    private void writeHeaders(ByteBuf frames, Http2Stream stream, Http2Headers block, boolean last)
            throws Http2Exception {
        int start = frames.writerIndex();
        Http2Flags flags = new Http2Flags().endOfHeaders(true).endOfStream(last);
        Http2CodecUtil.writeFrameHeader(frames, 0, Http2FrameTypes.HEADERS, flags, stream.id());
        hpack.encodeHeaders(stream.id(), block, frames);
        frames.setMedium(start, frames.writerIndex() - start - Http2CodecUtil.FRAME_HEADER_LENGTH);
        stream.headersSent(false);
    }

    private void writeData(ByteBuf frames, Http2Stream stream, ByteBuf content) throws Http2Exception {
        int size = content.readableBytes();
        // The stream's own window no longer matters.
        windows.incrementWindowSize(connectionStream, -size);
        Http2Flags flags = new Http2Flags().endOfStream(true);
        Http2CodecUtil.writeFrameHeader(frames, size, Http2FrameTypes.DATA, flags, stream.id());
        frames.writeBytes(content, content.readerIndex(), size);
    }

    private void emit() {
        Batch batch = current;
        current = null;
        if (batch == null) return;
        expectedBytes = batch.frames.readableBytes() + MIN_BYTES;
        requireNonNull(context).write(batch.frames).addListener(batch);
    }

    private static int largestEncoding(Headers headers) {
        int bytes = 0;
        for (int i = 0; i < headers.size(); i++) {
            bytes += headers.name(i).length() + headers.value(i).length() + FIELD_OVERHEAD;
        }
        return bytes;
    }

    private static final class Batch implements ChannelFutureListener {
        final ByteBuf frames;
        final List<Http2Stream> streams = new ArrayList<>();
        final List<ChannelFutureListener> listeners = new ArrayList<>();

        Batch(ByteBuf frames) {
            this.frames = frames;
        }

        @Override
        public void operationComplete(ChannelFuture write) throws Exception {
            for (int i = 0; i < streams.size(); i++) {
                listeners.get(i).operationComplete(write);
                streams.get(i).close();
            }
        }
    }
}
