package d2o.protocol.http3;

import static io.netty.handler.codec.http3.Http3ErrorCode.H3_INTERNAL_ERROR;

import d2o.codec.FieldBlockEncoder;
import d2o.http.Headers;
import d2o.http.Response;
import d2o.protocol.wire.BodyWriter;
import d2o.protocol.wire.StallTimer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http3.DefaultHttp3DataFrame;
import io.netty.handler.codec.http3.DefaultHttp3Headers;
import io.netty.handler.codec.http3.DefaultHttp3HeadersFrame;
import io.netty.handler.codec.http3.Http3Headers;
import io.netty.handler.codec.http3.Http3HeadersFrame;
import io.netty.handler.codec.quic.QuicStreamChannel;
import io.netty.util.AsciiString;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Writes one response to a stream, no faster than QUIC's flow and congestion control take it. */
final class Http3ResponseWriter extends BodyWriter {
    /** Progress shows only when a frame is done, so a slow client needs small ones. */
    private static final int MAX_FRAME_BYTES = 32 * 1024;

    /** How long the client gets to read what came before a break. */
    private static final Duration LAST_WORDS = Duration.ofMillis(200);

    private final Http3Transport transport;
    private final RequestStream stream;
    private final QuicStreamChannel channel;
    private final StallTimer stall = new StallTimer();
    private long sentAtLastCheck;
    private boolean allQueued;

    Http3ResponseWriter(Http3Transport transport, RequestStream stream) {
        super(transport.exchange(), stream.backlog());
        this.transport = transport;
        this.stream = stream;
        this.channel = stream.channel();
    }

    static Http3HeadersFrame head(int status, Headers headers) {
        Http3HeadersFrame frame = frameOf(FieldBlockEncoder.responsePairs(headers));
        frame.headers().status(FieldBlockEncoder.status(status));
        return frame;
    }

    /** Takes ownership of {@code response}. */
    void start(Response response) {
        channel.write(head(response.status(), response.headers()));
        pump(response.body());
    }

    /** Whether the response needs nothing more from its handler. If so, its last write will end the exchange. */
    boolean isAllQueued() {
        return allQueued;
    }

    boolean hasStalled(Duration limit, long now) {
        long sent = transport.exchange().outcome().bytesSent();
        if (sent != sentAtLastCheck) stall.noteProgress();
        sentAtLastCheck = sent;
        return stall.hasOutlasted(limit, hasUnwritten() || (allQueued && !transport.isAnswered()), now);
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        while (chunk.readableBytes() > MAX_FRAME_BYTES) writeData(chunk.readRetainedSlice(MAX_FRAME_BYTES));
        writeData(chunk.slice());
    }

    @Override
    public void onPause() {
        channel.flush();
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        if (!channel.isActive()) return;
        allQueued = true;
        transport.onResponseComplete();
        if (trailers != null) channel.write(frameOf(FieldBlockEncoder.trailerPairs(trailers)));
        stream.output().finish().addListener(write -> {
            if (write.isSuccess()) transport.onResponseWritten();
            else stream.onClientLeft();
        });
    }

    @Override
    public void onError(Throwable cause) {
        channel.flush();
        stream.resetAfter(LAST_WORDS, H3_INTERNAL_ERROR, cause);
    }

    private void writeData(ByteBuf data) {
        ChannelPromise written = promiseFor(data, channel).addListener(write -> {
            if (!write.isSuccess()) stream.onClientLeft();
        });
        channel.write(new DefaultHttp3DataFrame(data), written);
    }

    private static Http3HeadersFrame frameOf(AsciiString[] pairs) {
        Http3Headers block = new DefaultHttp3Headers(false);
        for (int i = 0; i < pairs.length; i += 2) block.add(pairs[i], pairs[i + 1]);
        return new DefaultHttp3HeadersFrame(block);
    }
}
