package d2o.protocol.websocket;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.TooLongFrameException;
import io.netty.handler.codec.http.websocketx.ContinuationWebSocketFrame;
import io.netty.handler.codec.http.websocketx.CorruptedWebSocketFrameException;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameDecoder;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameEncoder;
import io.netty.handler.codec.http.websocketx.WebSocketCloseStatus;
import io.netty.handler.codec.http.websocketx.WebSocketDecoderConfig;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketFrameAggregator;
import java.util.function.Consumer;

/** Netty's WebSocket codec, in a channel of its own: an upgraded stream is a pair of bodies, not a pipeline. */
final class FrameCodec extends SimpleChannelInboundHandler<WebSocketFrame> {
    interface Listener {
        /** Borrows {@code frame}, which is a control frame or a whole message. */
        void onFrame(WebSocketFrame frame);

        void onViolation(WebSocketCloseStatus status);
    }

    private static final int MAX_CONTROL_BYTES = 125;

    private final Listener listener;
    private final EmbeddedChannel channel;
    private final Decoder decoder;
    private long fragmentBytes;

    FrameCodec(int maxMessageBytes, Listener listener) {
        this.listener = listener;
        WebSocketDecoderConfig config = WebSocketDecoderConfig.newBuilder()
                .maxFramePayloadLength(Math.max(maxMessageBytes, MAX_CONTROL_BYTES))
                .closeOnProtocolViolation(false)
                .build();
        this.decoder = new Decoder(config);
        this.channel = new EmbeddedChannel(
                new WebSocket13FrameEncoder(false),
                decoder,
                new FragmentCounter(),
                new TextValidator(),
                new WebSocketFrameAggregator(maxMessageBytes),
                this);
    }

    /** Takes ownership of {@code bytes}. */
    void decode(ByteBuf bytes) {
        channel.writeInbound(bytes);
    }

    /** Takes ownership of {@code frame}. The sink owns what it gets. */
    void encode(WebSocketFrame frame, Consumer<ByteBuf> sink) {
        channel.writeOutbound(frame);
        for (ByteBuf bytes; (bytes = channel.readOutbound()) != null; ) sink.accept(bytes);
    }

    /** The memory that an unfinished message takes. */
    long heldBytes() {
        return decoder.heldBytes() + fragmentBytes;
    }

    /** Releases an unfinished message. Not to be called from the listener. */
    void close() {
        channel.finishAndReleaseAll();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, WebSocketFrame frame) {
        listener.onFrame(frame);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        listener.onViolation(
                switch (cause) {
                    case CorruptedWebSocketFrameException corrupted -> corrupted.closeStatus();
                    case TooLongFrameException _ -> WebSocketCloseStatus.MESSAGE_TOO_BIG;
                    default -> WebSocketCloseStatus.PROTOCOL_ERROR;
                });
    }

    private static final class Decoder extends WebSocket13FrameDecoder {
        Decoder(WebSocketDecoderConfig config) {
            super(config);
        }

        int heldBytes() {
            return internalBuffer().capacity();
        }
    }

    private final class FragmentCounter extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            WebSocketFrame frame = (WebSocketFrame) message;
            if (!frame.isFinalFragment()) fragmentBytes += frame.content().capacity();
            else if (frame instanceof ContinuationWebSocketFrame) fragmentBytes = 0;
            context.fireChannelRead(frame);
        }
    }
}
