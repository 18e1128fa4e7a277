package d2o.protocol.http2.framing;

import static io.netty.handler.codec.http2.Http2CodecUtil.CONNECTION_STREAM_ID;
import static io.netty.handler.codec.http2.Http2CodecUtil.FRAME_HEADER_LENGTH;
import static io.netty.handler.codec.http2.Http2CodecUtil.SETTING_ENTRY_LENGTH;
import static io.netty.handler.codec.http2.Http2Flags.ACK;
import static io.netty.handler.codec.http2.Http2Flags.END_HEADERS;
import static io.netty.handler.codec.http2.Http2Flags.END_STREAM;
import static java.nio.charset.StandardCharsets.UTF_8;

import d2o.codec.FieldBlockEncoder;
import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.protocol.wire.WriteListener;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2FrameTypes;
import io.netty.handler.codec.http2.Http2Headers.PseudoHeaderName;
import io.netty.handler.codec.http2.Http2Settings;
import org.jspecify.annotations.Nullable;

/** Spells the frames that a server sends (RFC 9113, 6). Whether they may be sent is the caller's business. */
final class FrameWriter {
    /** Every client takes frames of this size, and larger ones would only make the streams' turns longer. */
    static final int MAX_PAYLOAD = Http2CodecUtil.DEFAULT_MAX_FRAME_SIZE;

    /** Up to here a copy costs less than a write of its own. */
    static final int MAX_COPIED_BYTES = 8 * 1024;

    private static final int USUAL_BLOCK_BYTES = 256;

    private final FrameBuffer buffer;
    private final HpackEncoder hpack;
    private int unwrittenReplies;
    private final WriteListener replyListener = _ -> unwrittenReplies--;

    FrameWriter(FrameBuffer buffer, HpackEncoder hpack) {
        this.buffer = buffer;
        this.hpack = hpack;
    }

    /** How many acknowledgements and resets the socket has yet to take. */
    int unwrittenReplies() {
        return unwrittenReplies;
    }

    void head(int streamId, int status, Headers headers, boolean last, @Nullable WriteListener listener) {
        ByteBuf out = buffer.withRoomFor(USUAL_BLOCK_BYTES);
        int start = beginBlock(out);
        hpack.beginBlock(out);
        hpack.encode(out, PseudoHeaderName.STATUS.value(), FieldBlockEncoder.status(status));
        for (int i = 0; i < headers.size(); i++) {
            if (!Headers.isHopByHop(headers.name(i))) hpack.encode(out, headers.name(i), headers.value(i));
        }
        endBlock(out, start, Http2FrameTypes.HEADERS, last ? END_STREAM : 0, streamId);
        buffer.whenWritten(listener);
    }

    void trailers(int streamId, Headers trailers, WriteListener listener) {
        ByteBuf out = buffer.withRoomFor(USUAL_BLOCK_BYTES);
        int start = beginBlock(out);
        hpack.beginBlock(out);
        trailers.forEach((name, value) -> {
            if (FieldNames.isAllowedTrailer(name)) hpack.encode(out, name, value);
        });
        endBlock(out, start, Http2FrameTypes.HEADERS, END_STREAM, streamId);
        buffer.whenWritten(listener);
    }

    void pushPromise(int streamId, int promisedId, Request request) {
        ByteBuf out = buffer.withRoomFor(USUAL_BLOCK_BYTES);
        int start = beginBlock(out);
        hpack.beginBlock(out.writeInt(promisedId));
        FieldBlockEncoder.request(request, request.scheme(), request.authority(), request.headers())
                .forEach(field -> hpack.encode(out, field.getKey(), field.getValue()));
        endBlock(out, start, Http2FrameTypes.PUSH_PROMISE, 0, streamId);
    }

    /** Borrows {@code content}, and reads {@code length} bytes of it. */
    void data(int streamId, ByteBuf content, int length, boolean last, @Nullable WriteListener listener) {
        // The channel would copy what is on the heap anyway.
        boolean copied = length <= MAX_COPIED_BYTES || !content.isDirect();
        ByteBuf out = buffer.withRoomFor(FRAME_HEADER_LENGTH + (copied ? length : 0));
        writeHeader(out, length, Http2FrameTypes.DATA, last ? END_STREAM : 0, streamId);
        if (copied) {
            out.writeBytes(content, length);
            buffer.whenWritten(listener);
        } else {
            buffer.attach(content.readRetainedSlice(length), listener);
        }
    }

    void settings(Http2Settings settings) {
        ByteBuf out = frame(settings.size() * SETTING_ENTRY_LENGTH, Http2FrameTypes.SETTINGS, 0, CONNECTION_STREAM_ID);
        settings.forEach((id, value) -> out.writeChar(id).writeInt(value.intValue()));
    }

    void settingsAck() {
        frame(0, Http2FrameTypes.SETTINGS, ACK, CONNECTION_STREAM_ID);
        countReply();
    }

    void ping() {
        frame(Long.BYTES, Http2FrameTypes.PING, 0, CONNECTION_STREAM_ID).writeLong(0);
    }

    void pingAck(long data) {
        frame(Long.BYTES, Http2FrameTypes.PING, ACK, CONNECTION_STREAM_ID).writeLong(data);
        countReply();
    }

    void reset(int streamId, Http2Error error) {
        frame(Integer.BYTES, Http2FrameTypes.RST_STREAM, 0, streamId).writeInt((int) error.code());
        countReply();
    }

    /** Does nothing for an increment of 0. */
    void windowUpdate(int streamId, int increment) {
        if (increment > 0)
            frame(Integer.BYTES, Http2FrameTypes.WINDOW_UPDATE, 0, streamId).writeInt(increment);
    }

    void goAway(int lastStreamId, Http2Error error, String reason) {
        byte[] text = reason.getBytes(UTF_8);
        frame(2 * Integer.BYTES + text.length, Http2FrameTypes.GO_AWAY, 0, CONNECTION_STREAM_ID)
                .writeInt(lastStreamId)
                .writeInt((int) error.code())
                .writeBytes(text);
    }

    private void countReply() {
        unwrittenReplies++;
        buffer.whenWritten(replyListener);
    }

    private ByteBuf frame(int length, byte type, int flags, int streamId) {
        return writeHeader(buffer.withRoomFor(FRAME_HEADER_LENGTH + length), length, type, flags, streamId);
    }

    private static ByteBuf writeHeader(ByteBuf out, int length, byte type, int flags, int streamId) {
        return out.writeInt(length << 8 | type).writeByte(flags).writeInt(streamId);
    }

    /** Leaves room for the frame's header, and returns where that is. */
    private static int beginBlock(ByteBuf out) {
        int start = out.writerIndex();
        out.writerIndex(start + FRAME_HEADER_LENGTH);
        return start;
    }

    private static void endBlock(ByteBuf out, int start, byte type, int flags, int streamId) {
        int end = out.writerIndex();
        int length = end - start - FRAME_HEADER_LENGTH;
        if (length <= MAX_PAYLOAD) {
            writeHeader(out.writerIndex(start), length, type, flags | END_HEADERS, streamId)
                    .writerIndex(end);
            return;
        }
        byte[] block = ByteBufUtil.getBytes(out, end - length, length);
        writeHeader(out.writerIndex(start), MAX_PAYLOAD, type, flags, streamId).writeBytes(block, 0, MAX_PAYLOAD);
        for (int at = MAX_PAYLOAD; at < length; at += MAX_PAYLOAD) {
            int size = Math.min(MAX_PAYLOAD, length - at);
            writeHeader(out, size, Http2FrameTypes.CONTINUATION, at + size == length ? END_HEADERS : 0, streamId)
                    .writeBytes(block, at, size);
        }
    }
}
