package d2o.protocol.http1;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2CodecUtil;
import io.netty.util.ReferenceCountUtil;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Holds a connection's unread bytes, and runs Netty's parser over them one piece at a time. In a pipeline the parser
 * would run ahead: into requests that must wait, or into bytes that an upgrade gives to another protocol.
 */
final class RequestReader {
    private static final ByteBuf HTTP2_PREFACE = Http2CodecUtil.connectionPrefaceBuf();

    /** The parser's buffer for lines never shrinks, so a parser that has seen a head larger than this is replaced. */
    private static final int MAX_KEPT_BYTES = 16 * 1024;

    private RequestParser parser = new RequestParser();
    private final List<Object> parsed = new ArrayList<>(2);
    private ByteBuf unread = Unpooled.EMPTY_BUFFER;
    private @Nullable ChannelHandlerContext context;

    /** Takes ownership of {@code bytes}. */
    void append(ChannelHandlerContext context, ByteBuf bytes) {
        this.context = context;
        // Pieces of a body are views of this buffer, and must not be moved while they are in use.
        if (unread.isReadable() && unread.refCnt() == 1) unread.discardSomeReadBytes();
        unread = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(context.alloc(), unread, bytes);
    }

    int unreadBytes() {
        return unread.readableBytes();
    }

    /** The memory that unread bytes and the parser take. */
    long heldBytes() {
        return (long) unread.capacity() + parser.buffered() + parser.peakBuffered();
    }

    /** The next head or piece of a body, which the caller owns; null if more bytes must arrive first. */
    @Nullable
    HttpObject next() {
        while (parsed.isEmpty() && unread.isReadable()) {
            int before = unread.readableBytes();
            parser.step(requireNonNull(context), unread, parsed);
            if (parser.peakBuffered() > MAX_KEPT_BYTES && hasParsedWholeRequest()) parser = new RequestParser();
            if (unread.readableBytes() == before) break;
        }
        if (!unread.isReadable()) takeUnread().release();
        return parsed.isEmpty() ? null : (HttpObject) parsed.removeFirst();
    }

    /** Whether the unread bytes are the preface of HTTP/2, as far as they go. */
    boolean resemblesHttp2() {
        int length = Math.min(unread.readableBytes(), HTTP2_PREFACE.readableBytes());
        return ByteBufUtil.equals(unread, unread.readerIndex(), HTTP2_PREFACE, 0, length);
    }

    boolean holdsWholePreface() {
        return unread.readableBytes() >= HTTP2_PREFACE.readableBytes();
    }

    /** The caller owns the result. */
    ByteBuf takeUnread() {
        ByteBuf taken = unread;
        unread = Unpooled.EMPTY_BUFFER;
        return taken;
    }

    void release() {
        takeUnread().release();
        parsed.forEach(ReferenceCountUtil::release);
        parsed.clear();
    }

    private boolean hasParsedWholeRequest() {
        return !parsed.isEmpty()
                && parsed.getLast() instanceof LastHttpContent last
                && last.decoderResult().isSuccess();
    }
}
