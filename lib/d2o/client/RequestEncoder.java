package d2o.client;

import static d2o.codec.Http1Encoder.endLine;
import static d2o.codec.Http1Encoder.field;
import static d2o.codec.Http1Encoder.fields;
import static d2o.codec.Http1Encoder.write;

import d2o.http.Request;
import d2o.http.Version;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;

/** Writes the head of an HTTP/1 request. */
final class RequestEncoder {
    private RequestEncoder() {}

    static ByteBuf head(ByteBufAllocator allocator, Request request, long length, boolean lastOnConnection) {
        String host = RequestHeadRules.host(request);
        ByteBuf out = allocator.buffer(512);
        write(out, request.method()).writeByte(' ');
        write(out, RequestHeadRules.isConnect(request) ? host : request.target().raw());
        // HTTP/1.0 has no way to frame a body of unknown length.
        write(out, request.version() == Version.HTTP_1_0 && length >= 0 ? " HTTP/1.0\r\n" : " HTTP/1.1\r\n");
        field(out, "host", host);
        if (lastOnConnection && !RequestHeadRules.asksForTunnel(request)) field(out, "connection", "close");
        // RFC 9110, 10.1.4.
        if (request.headers().contains("te")) field(out, "connection", "te");
        if (RequestHeadRules.statesLength(request, length)) field(out, "content-length", Long.toString(length));
        if (length < 0) field(out, "transfer-encoding", "chunked");
        return endLine(fields(out, request.headers(), name -> !RequestHeadRules.isComputed(name)));
    }
}
