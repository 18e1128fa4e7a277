package d2o.protocol.http2.framing;

import static io.netty.handler.codec.http2.Http2Error.PROTOCOL_ERROR;
import static io.netty.handler.codec.http2.Http2Exception.connectionError;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http2.DefaultHttp2FrameReader;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Flags;
import io.netty.handler.codec.http2.Http2FrameReader;
import io.netty.handler.codec.http2.Http2FrameTypes;

/** Checks the client's preface, and then has Netty parse its frames. Netty also bounds CONTINUATION frames. */
final class FrameReader {
    private static final ByteBuf PREFACE = Http2CodecUtil.connectionPrefaceBuf();
    private static final int TYPE_OFFSET = 3;
    private static final int FLAGS_OFFSET = 4;

    private final Http2FrameReader parser;
    private final FrameListener listener;
    private boolean pastPreface;
    private long heldBytes;

    FrameReader(FramedConnection connection, FramedConnection.Listener events) {
        FieldBlockDecoder decoder = new FieldBlockDecoder();
        this.parser = new DefaultHttp2FrameReader(decoder);
        this.listener = new FrameListener(connection, events, decoder);
    }

    void read(ChannelHandlerContext context, ByteBuf bytes) throws Http2Exception {
        if (!pastPreface && !skipPreface(bytes)) return;
        int start = bytes.readerIndex();
        parser.readFrame(context, bytes, listener);
        heldBytes = listener.takeProgress() ? 0 : heldBytes + bytes.readerIndex() - start;
    }

    /** What was read since the last of the usual frames: the parser may be gathering it into a header block. */
    long heldBytes() {
        return heldBytes;
    }

    void close() {
        parser.close();
    }

    /** False if more bytes are needed. */
    private boolean skipPreface(ByteBuf bytes) throws Http2Exception {
        int length = PREFACE.readableBytes();
        if (!ByteBufUtil.equals(bytes, bytes.readerIndex(), PREFACE, 0, Math.min(length, bytes.readableBytes()))) {
            throw connectionError(PROTOCOL_ERROR, "this is not the preface of HTTP/2");
        }
        if (bytes.readableBytes() <= length + FLAGS_OFFSET) return false;
        int frame = bytes.skipBytes(length).readerIndex();
        if (bytes.getByte(frame + TYPE_OFFSET) != Http2FrameTypes.SETTINGS
                || (bytes.getByte(frame + FLAGS_OFFSET) & Http2Flags.ACK) != 0) {
            throw connectionError(PROTOCOL_ERROR, "the first frame must be SETTINGS");
        }
        pastPreface = true;
        return true;
    }
}
