package d2o.client;

import static io.netty.handler.codec.http.HttpHeaderNames.TRANSFER_ENCODING;
import static io.netty.handler.codec.http.HttpHeaderValues.CHUNKED;

import d2o.codec.FieldNameCache;
import d2o.codec.ParsedFields;
import d2o.http.Request;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.util.AsciiString;
import java.util.List;

/** Netty's parser, told what it cannot know: which request is being answered, and when no answer is due. */
final class ResponseDecoder extends HttpResponseDecoder {
    static final int MAX_HEAD_BYTES = 128 << 10;

    private enum Mode {
        /** No answer is due. Whatever comes must never be taken for the next request's. */
        IDLE,
        RESPONSE,
        RAW
    }

    private final FieldNameCache names = FieldNameCache.ofThisThread();
    private Mode mode = Mode.IDLE;
    private boolean headOnly;
    private boolean heard;
    private boolean surplus;

    ResponseDecoder() {
        super(ParsedFields.decoderConfig()
                .setMaxHeaderSize(MAX_HEAD_BYTES)
                .setMaxChunkSize(Integer.MAX_VALUE)
                // Lets fields end in a lone LF (RFC 9112, 2.2). The lines of chunks stay strict.
                .setStrictLineParsing(false)
                // Only if they agree (RFC 9110, 8.6).
                .setAllowDuplicateContentLengths(true));
    }

    void expectResponseTo(Request request) {
        mode = Mode.RESPONSE;
        headOnly = request.isHead();
        heard = false;
    }

    void expectNothing() {
        mode = Mode.IDLE;
    }

    /** From now on, passes on plain buffers. */
    void stopParsing() {
        mode = Mode.RAW;
    }

    /** Whether any byte has come since the request was sent. */
    boolean hasHeard() {
        return heard;
    }

    boolean sawSurplus() {
        return surplus;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf input, List<Object> output) throws Exception {
        heard = true;
        switch (mode) {
            case RESPONSE -> super.decode(context, input, output);
            case RAW -> output.add(input.readRetainedSlice(input.readableBytes()));
            case IDLE -> {
                surplus = true;
                input.skipBytes(input.readableBytes());
            }
        }
    }

    @Override
    protected AsciiString splitHeaderName(byte[] line, int start, int length) {
        return names.name(line, start, length);
    }

    @Override
    protected boolean isContentAlwaysEmpty(HttpMessage message) {
        dropRepeatedChunked(message.headers());
        return headOnly || super.isContentAlwaysEmpty(message);
    }

    /**
     * An application and its server may each announce the one chunked coding. Netty has no better hook between reading
     * the fields and refusing that.
     */
    private static void dropRepeatedChunked(HttpHeaders headers) {
        if (!headers.contains(TRANSFER_ENCODING)) return;
        List<String> codings = headers.getAll(TRANSFER_ENCODING);
        if (codings.size() > 1 && codings.stream().allMatch(CHUNKED::contentEqualsIgnoreCase)) {
            headers.set(TRANSFER_ENCODING, CHUNKED);
        }
    }
}
