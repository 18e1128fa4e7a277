package d2o.protocol.http1;

import d2o.body.FileBody;
import d2o.codec.Http1Encoder;
import d2o.core.Exchange;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Pump;
import d2o.http.Response;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.FileRegion;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import org.jspecify.annotations.Nullable;

/** Writes one response, no faster than the client takes it, and ends the exchange when the last byte has left. */
final class Http1ResponseWriter implements Pump.Sink, ChannelFutureListener {
    /** Content up to this size is copied in with its framing, which is cheaper than a write of its own. */
    private static final int MAX_COPIED_BYTES = 4096;

    /** Clients bound the digits of a chunk's size, some at 16. */
    private static final int MAX_LEADING_ZEROS = 8;

    /** How the client learns where the content ends. */
    enum Delimiter {
        LENGTH,
        LAST_CHUNK,
        CLOSE
    }

    private final Http1Session session;
    private final Channel channel;
    private final Exchange exchange;
    private final Delimiter delimiter;
    private @Nullable Pump pump;
    private @Nullable FileRegion region;
    private long declaredLength;
    private int headBytes;
    private int leadingZeros;
    private int bytesToSkip;
    private boolean allQueued;

    Http1ResponseWriter(Http1Session session, Exchange exchange, Delimiter delimiter) {
        this.session = session;
        this.channel = session.channel();
        this.exchange = exchange;
        this.delimiter = delimiter;
    }

    /**
     * Takes ownership of {@code response}.
     *
     * @param sentAhead how many bytes of the head have already gone as probes
     */
    void start(Response response, @Nullable CharSequence connectionOption, int sentAhead) {
        Body body = response.body();
        declaredLength = body.length();
        boolean sized = delimiter == Delimiter.LENGTH;
        region = sized && exchange.connection().tls() == null && body.length() > MAX_COPIED_BYTES
                ? body.takeRegion()
                : null;
        ByteBuf whole = sized && region == null ? body.takeWhole() : null;
        int copied = whole != null && whole.readableBytes() <= MAX_COPIED_BYTES ? whole.readableBytes() : 0;

        Http1Encoder lines = ResponseHeadEncoder.openHead(response.status(), response.headers());
        if (connectionOption != null) lines.field(HttpHeaderNames.CONNECTION, connectionOption);
        if (delimiter == Delimiter.LAST_CHUNK) lines.field(HttpHeaderNames.TRANSFER_ENCODING, HttpHeaderValues.CHUNKED);
        ByteBuf head = lines.endLine().toBuffer(channel.alloc(), copied);
        headBytes = head.readableBytes();
        head.skipBytes(sentAhead);

        if (region != null) {
            session.write(head);
            writeLast(region);
            body.close(null);
        } else if (whole != null) {
            exchange.outcome().countSent(whole.readableBytes());
            writeLast(join(head, whole));
            body.close(null);
        } else {
            session.write(head);
            pump = new Pump(body, this);
            pump.run();
        }
    }

    /** As {@link #start}, for a body that starts with a head of its own. */
    void startWithoutHead(Body body, int sentAhead) {
        bytesToSkip = sentAhead;
        pump = new Pump(body, this);
        pump.run();
    }

    /** Whether the response needs nothing more from its handler. */
    boolean isAllQueued() {
        return allQueued;
    }

    int headBytes() {
        return headBytes;
    }

    boolean endsWithConnection() {
        return delimiter == Delimiter.CLOSE;
    }

    boolean hasSentDeclaredLength() {
        return delimiter == Delimiter.LENGTH && exchange.outcome().bytesSent() >= declaredLength;
    }

    boolean canProbe() {
        return delimiter == Delimiter.LAST_CHUNK && !allQueued && leadingZeros < MAX_LEADING_ZEROS;
    }

    /** Starts the next chunk's size with a zero, which suits any size (RFC 9112, 7.1). */
    void probe() {
        if (!canProbe()) return;
        leadingZeros++;
        session.write(channel.alloc().ioBuffer(1).writeByte('0'));
    }

    void resume() {
        if (pump != null) pump.run();
    }

    void stop(Throwable cause) {
        if (pump != null) pump.stop(cause);
    }

    @Override
    public boolean isReady() {
        return channel.isWritable();
    }

    @Override
    public void onChunk(ByteBuf chunk) {
        int size = chunk.readableBytes();
        leadingZeros = 0;
        exchange.outcome().countSent(size);
        if (delimiter != Delimiter.LAST_CHUNK) {
            int skipped = Math.min(size, bytesToSkip);
            bytesToSkip -= skipped;
            session.write(chunk.skipBytes(skipped));
        } else if (size <= MAX_COPIED_BYTES) {
            ByteBuf sizeLine = Http1Encoder.chunkSize(channel.alloc(), size, size + 2);
            session.write(Http1Encoder.endChunk(join(sizeLine, chunk)));
        } else {
            session.write(Http1Encoder.chunkSize(channel.alloc(), size, 0));
            session.write(chunk);
            session.write(Http1Encoder.endChunk(channel.alloc().ioBuffer(2)));
        }
    }

    @Override
    public void onEnd(@Nullable Headers trailers) {
        boolean chunked = delimiter == Delimiter.LAST_CHUNK;
        writeLast(chunked ? Http1Encoder.lastChunk(channel.alloc(), trailers) : Unpooled.EMPTY_BUFFER);
    }

    @Override
    public void onError(Throwable cause) {
        breakOff(cause);
    }

    /** Ends the connection in such a way that the client cannot take the response for whole. */
    void breakOff(Throwable cause) {
        stop(cause);
        exchange.end(cause);
        if (delimiter == Delimiter.CLOSE) session.reset();
        else session.close(true);
    }

    /** The last write has finished. */
    @Override
    public void operationComplete(ChannelFuture write) {
        if (region != null) exchange.outcome().countSent(region.transferred());
        exchange.end(write.isSuccess() ? null : FileBody.failureToSend(region, write.cause()));
        session.onResponseWritten(write.isSuccess());
    }

    /** Takes ownership of both, and returns what remains to be written of them. */
    private ByteBuf join(ByteBuf framing, ByteBuf content) {
        if (content.readableBytes() > MAX_COPIED_BYTES) {
            session.write(framing);
            return content;
        }
        framing.writeBytes(content, content.readerIndex(), content.readableBytes());
        content.release();
        return framing;
    }

    private void writeLast(Object message) {
        allQueued = true;
        session.onResponseQueued();
        channel.write(message).addListener(this);
        session.connectionWriter().flushSoon();
        session.advanceSoon();
    }
}
