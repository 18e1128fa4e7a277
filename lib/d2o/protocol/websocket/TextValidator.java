package d2o.protocol.websocket;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.http.websocketx.BinaryWebSocketFrame;
import io.netty.handler.codec.http.websocketx.ContinuationWebSocketFrame;
import io.netty.handler.codec.http.websocketx.CorruptedWebSocketFrameException;
import io.netty.handler.codec.http.websocketx.TextWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketCloseStatus;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.util.Arrays;

/**
 * Refuses text that is not UTF-8, at the first fragment that shows it (RFC 6455, 8.1). The JDK's decoder does the check,
 * as Netty's {@code Utf8FrameValidator} takes four times as long as all else that a large message needs.
 */
final class TextValidator extends ChannelInboundHandlerAdapter {
    /** The decoder is fastest over the ASCII with which its input starts, so short pieces suit mostly English text. */
    private static final int PIECE_BYTES = 512;

    private static final byte[] NOTHING = {};

    private final CharsetDecoder decoder = UTF_8.newDecoder();
    private boolean inText;

    /** The start of a character that the next fragment must complete. */
    private byte[] unfinished = NOTHING;

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        WebSocketFrame frame = (WebSocketFrame) message;
        if (frame instanceof TextWebSocketFrame) inText = true;
        else if (frame instanceof BinaryWebSocketFrame) inText = false;
        boolean isText = frame instanceof TextWebSocketFrame || (inText && frame instanceof ContinuationWebSocketFrame);
        if (isText && (!continuesText(frame.content()) || (frame.isFinalFragment() && unfinished.length > 0))) {
            frame.release();
            throw new CorruptedWebSocketFrameException(
                    WebSocketCloseStatus.INVALID_PAYLOAD_DATA, "the text is not UTF-8");
        }
        context.fireChannelRead(frame);
    }

    private boolean continuesText(ByteBuf content) {
        ByteBuffer piece = ByteBuffer.allocate(Math.min(PIECE_BYTES, unfinished.length + content.readableBytes()));
        CharBuffer ignored = CharBuffer.allocate(piece.capacity());
        piece.put(unfinished);
        for (int at = content.readerIndex(); at < content.writerIndex(); piece.compact()) {
            int length = Math.min(piece.remaining(), content.writerIndex() - at);
            content.getBytes(at, piece.array(), piece.position(), length);
            at += length;
            piece.position(piece.position() + length).flip();
            if (decoder.decode(piece, ignored.clear(), false).isError()) return false;
        }
        unfinished = piece.position() == 0 ? NOTHING : Arrays.copyOf(piece.array(), piece.position());
        return true;
    }
}
