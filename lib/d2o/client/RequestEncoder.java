package d2o.client;

import d2o.codec.Http1Encoder;
import d2o.http.Request;
import d2o.http.Version;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;

/** Writes the head of an HTTP/1 request. */
final class RequestEncoder {
    private RequestEncoder() {}

    static ByteBuf head(ByteBufAllocator allocator, Request request, long length, boolean lastOnConnection) {
        String host = RequestHeadRules.host(request);
        Http1Encoder out = Http1Encoder.begin();
        out.write(request.method()).write(" ");
        out.write(RequestHeadRules.isConnect(request) ? host : request.target().raw());
        // HTTP/1.0 has no way to frame a body of unknown length.
        out.write(request.version() == Version.HTTP_1_0 && length >= 0 ? " HTTP/1.0\r\n" : " HTTP/1.1\r\n");
        out.field("host", host);
        if (lastOnConnection && !RequestHeadRules.asksForTunnel(request)) out.field("connection", "close");
        // RFC 9110, 10.1.4.
        if (request.headers().contains("te")) out.field("connection", "te");
        if (RequestHeadRules.statesLength(request, length)) out.field("content-length", Long.toString(length));
        if (length < 0) out.field("transfer-encoding", "chunked");
        return out.fields(request.headers(), name -> !RequestHeadRules.isComputed(name))
                .endLine()
                .toBuffer(allocator, 0);
    }
}
