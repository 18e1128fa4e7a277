package d2o.protocol.http1;

import d2o.codec.FieldNameCache;
import d2o.codec.ParsedFields;
import d2o.protocol.wire.RequestRules;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.DecoderResult;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.util.AsciiString;
import java.util.List;

/** Netty's parser, driven by hand and held to RFC 9112 where it is more lenient. */
final class RequestParser extends HttpRequestDecoder {
    private final FieldLineCheck lines = new FieldLineCheck();
    private final FieldNameCache names = FieldNameCache.ofThisThread();

    /** The bytes of a head, or of trailers, that were consumed but have not come out yet. */
    private int buffered;

    private int peakBuffered;
    private int fields;

    RequestParser() {
        super(ParsedFields.decoderConfig()
                .setMaxInitialLineLength(RequestRules.MAX_HEAD_BYTES)
                .setMaxHeaderSize(RequestRules.MAX_HEAD_BYTES)
                .setMaxChunkSize(Integer.MAX_VALUE)
                // Only if they agree (RFC 9110, 8.6).
                .setAllowDuplicateContentLengths(true)
                // Lets the lines of a head end in a lone LF (RFC 9112, 2.2). Those of chunks stay strict.
                .setStrictLineParsing(false));
    }

    int buffered() {
        return buffered;
    }

    int peakBuffered() {
        return peakBuffered;
    }

    /** Borrows {@code bytes}. After a piece that is marked as a failure, it must not be called again. */
    void step(ChannelHandlerContext context, ByteBuf bytes, List<Object> parsed) {
        String fault = lines.findFault(bytes);
        if (fault != null) {
            // This message serves both as a head and as the end of a body.
            HttpMessage invalid = createInvalidMessage();
            invalid.setDecoderResult(DecoderResult.failure(RequestRules.malformed(fault)));
            parsed.add(invalid);
            return;
        }
        int start = bytes.readerIndex();
        try {
            decode(context, bytes, parsed);
        } catch (Exception e) {
            throw new DecoderException(e);
        }
        buffered += bytes.readerIndex() - start;
        if (!parsed.isEmpty() && parsed.getLast() instanceof HttpContent piece)
            buffered -= piece.content().readableBytes();
        peakBuffered = Math.max(peakBuffered, buffered);
        if (parsed.isEmpty()) {
            lines.onSkipped(bytes, start);
            return;
        }
        lines.onParsed((HttpObject) parsed.getLast());
        buffered = 0;
        fields = 0;
    }

    /** Fields are counted as they come: each takes far more memory than its line does. */
    @Override
    protected AsciiString splitHeaderName(byte[] line, int start, int length) {
        RequestRules.checkFieldCount(++fields);
        return names.name(line, start, length);
    }

    /** For the sake of a draft of WebSocket, Netty would take the next eight bytes for such a request's body. */
    @Override
    protected boolean isContentAlwaysEmpty(HttpMessage message) {
        HttpHeaders headers = message.headers();
        return headers.contains(HttpHeaderNames.SEC_WEBSOCKET_KEY1)
                && !headers.contains(HttpHeaderNames.CONTENT_LENGTH)
                && !headers.contains(HttpHeaderNames.TRANSFER_ENCODING);
    }

    @Override
    protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
        throw RequestRules.malformed("both content-length and transfer-encoding");
    }
}
