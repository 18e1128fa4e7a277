package d2o.protocol.http2;

import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Version;
import d2o.protocol.wire.FieldBlocks;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.ReadOnlyHttp2Headers;
import io.netty.util.AsciiString;

/** Puts messages into the form that HTTP/2 carries. */
final class Http2ResponseFields {
    private Http2ResponseFields() {}

    /** The same request, as one that this protocol carried. */
    static Request overHttp2(Request request) {
        Headers headers = request.headers().removeHopByHop();
        return new Request(
                request.method(),
                request.scheme(),
                request.authority(),
                request.target(),
                Version.HTTP_2,
                headers,
                request.body());
    }

    static Http2Headers responseBlock(int status, Headers headers) {
        return ReadOnlyHttp2Headers.serverHeaders(false, FieldBlocks.status(status), FieldBlocks.pairs(headers));
    }

    static Http2Headers trailerBlock(Headers trailers) {
        return ReadOnlyHttp2Headers.trailers(false, FieldBlocks.trailerPairs(trailers));
    }

    static Http2Headers requestBlock(Request request) {
        return ReadOnlyHttp2Headers.clientHeaders(
                false,
                AsciiString.of(request.method()),
                AsciiString.of(request.target().raw()),
                AsciiString.of(request.scheme()),
                AsciiString.of(request.authority()),
                FieldBlocks.pairs(request.headers()));
    }
}
