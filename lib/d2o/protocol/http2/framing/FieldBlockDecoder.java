package d2o.protocol.http2.framing;

import static java.util.Objects.requireNonNull;

import d2o.protocol.wire.FieldBlock;
import d2o.protocol.wire.RequestRules;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.util.AsciiString;
import org.jspecify.annotations.Nullable;

/** Netty's HPACK decoder, made to fill a {@link FieldBlock} in place of a map. The block does the validating. */
final class FieldBlockDecoder extends DefaultHttp2HeadersDecoder {
    private @Nullable FieldBlock block;

    private final Http2Headers sink = new DefaultHttp2Headers(false, 0) {
        @Override
        public Http2Headers add(CharSequence name, CharSequence value) {
            requireNonNull(block).add(AsciiString.of(name), AsciiString.of(value));
            return this;
        }
    };

    FieldBlockDecoder() {
        super(false, false, RequestRules.MAX_HEAD_BYTES);
    }

    /** What is returned is empty. Call {@link #take} for the fields. */
    @Override
    public Http2Headers decodeHeaders(int streamId, ByteBuf bytes) throws Http2Exception {
        FieldBlock next = new FieldBlock();
        block = next;
        try {
            super.decodeHeaders(streamId, bytes);
        } catch (Http2Exception.HeaderListSizeException _) {
            // Netty has read on to the end, so its table is still in step with the client's.
            next.markTooLarge();
        }
        return sink;
    }

    /** The block that was decoded last. */
    FieldBlock take() {
        FieldBlock taken = requireNonNull(block);
        block = null;
        return taken;
    }

    @Override
    protected Http2Headers newHeaders() {
        return sink;
    }
}
