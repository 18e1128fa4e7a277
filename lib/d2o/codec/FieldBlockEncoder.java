package d2o.codec;

import d2o.http.FieldNames;
import d2o.http.Headers;
import d2o.http.Request;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.ReadOnlyHttp2Headers;
import io.netty.util.AsciiString;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Puts heads and trailers into the form that HTTP/2 and HTTP/3 carry (RFC 9113, 8.2; RFC 9114, 4.2). */
public final class FieldBlockEncoder {
    private static final List<AsciiString> STATUSES = IntStream.range(0, 1000)
            .mapToObj(status -> AsciiString.cached(Integer.toString(status)))
            .toList();

    private FieldBlockEncoder() {}

    /** Sends all of {@code fields}, in place of the request's own headers. */
    public static Http2Headers request(Request request, String scheme, String authority, Headers fields) {
        return ReadOnlyHttp2Headers.clientHeaders(
                false,
                AsciiString.of(request.method()),
                AsciiString.of(request.target().raw()),
                AsciiString.of(scheme),
                AsciiString.of(authority),
                pairs(fields, _ -> true));
    }

    public static Http2Headers trailers(Headers trailers) {
        return ReadOnlyHttp2Headers.trailers(false, trailerPairs(trailers));
    }

    public static AsciiString status(int status) {
        return STATUSES.get(status);
    }

    /** Alternating names and values. */
    public static AsciiString[] responsePairs(Headers headers) {
        return pairs(headers, name -> !Headers.isHopByHop(name));
    }

    /** Alternating names and values. */
    public static AsciiString[] trailerPairs(Headers trailers) {
        return pairs(trailers, FieldNames::isAllowedTrailer);
    }

    private static AsciiString[] pairs(Headers headers, Predicate<CharSequence> isSent) {
        AsciiString[] pairs = new AsciiString[2 * headers.size()];
        int size = 0;
        for (int i = 0; i < headers.size(); i++) {
            if (!isSent.test(headers.name(i))) continue;
            pairs[size++] = AsciiString.of(headers.name(i)).toLowerCase();
            pairs[size++] = AsciiString.of(headers.value(i));
        }
        return size == pairs.length ? pairs : Arrays.copyOf(pairs, size);
    }
}
