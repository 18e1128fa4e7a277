package d2o.client;

import d2o.codec.FieldBlockEncoder;
import d2o.http.Headers;
import d2o.http.Request;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Headers.PseudoHeaderName;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Converts between the request model and the header blocks that a backend gets and sends. */
final class Http2Fields {
    private Http2Fields() {}

    static Http2Headers request(Request request, String scheme, long length) {
        Headers fields = new Headers();
        if (RequestHeadRules.statesLength(request, length))
            fields.add(HttpHeaderNames.CONTENT_LENGTH, Long.toString(length));
        // The one hop-by-hop field that HTTP/2 allows (RFC 9113, 8.2.2). gRPC servers insist on it.
        if (request.headers().hasToken("te", "trailers")) fields.add(HttpHeaderNames.TE, HttpHeaderValues.TRAILERS);
        request.headers().forEach((name, value) -> {
            if (!Headers.isHopByHop(name) && !RequestHeadRules.isComputed(name)) fields.add(name, value);
        });
        return FieldBlockEncoder.request(request, scheme, RequestHeadRules.host(request), fields);
    }

    /** -1 unless the block has a status that HTTP/2 can carry. */
    static int status(Http2Headers block) {
        CharSequence text = block.status();
        if (text == null || text.length() != 3 || !text.chars().allMatch(c -> c >= '0' && c <= '9')) return -1;
        int status = Integer.parseInt(text, 0, 3, 10);
        return status < 100 || status == 101 ? -1 : status;
    }

    /** Null if a field is malformed: HPACK can carry a line break, which would split an HTTP/1 response. */
    static @Nullable Headers received(Http2Headers block) {
        Headers headers = new Headers();
        for (Map.Entry<CharSequence, CharSequence> field : block) {
            if (PseudoHeaderName.hasPseudoHeaderFormat(field.getKey())) continue;
            if (!Headers.isValidName(field.getKey()) || !Headers.isValidValue(field.getValue())) return null;
            headers.add(field.getKey(), field.getValue());
        }
        return headers;
    }
}
