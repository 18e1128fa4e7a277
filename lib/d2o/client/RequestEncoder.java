package d2o.client;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Version;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import org.jspecify.annotations.Nullable;

/** Writes HTTP/1.1 requests. Netty's encoder would turn a target's bytes above 127 into UTF-8 a second time. */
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
        return fields(out, request.headers());
    }

    static ByteBuf chunkStart(ByteBufAllocator allocator, int size) {
        return endLine(write(allocator.buffer(10), Integer.toHexString(size)));
    }

    static ByteBuf chunkEnd(ByteBufAllocator allocator) {
        return endLine(allocator.buffer(2));
    }

    static ByteBuf lastChunk(ByteBufAllocator allocator, @Nullable Headers trailers) {
        ByteBuf out = chunkStart(allocator, 0);
        return trailers == null ? endLine(out) : fields(out, trailers);
    }

    private static ByteBuf fields(ByteBuf out, Headers headers) {
        for (int i = 0; i < headers.size(); i++) {
            if (!RequestHeadRules.isComputed(headers.name(i))) field(out, headers.name(i), headers.value(i));
        }
        return endLine(out);
    }

    private static void field(ByteBuf out, CharSequence name, CharSequence value) {
        write(out, name).writeByte(':').writeByte(' ');
        endLine(write(out, value));
    }

    private static ByteBuf write(ByteBuf out, CharSequence octets) {
        out.writeCharSequence(octets, ISO_8859_1);
        return out;
    }

    private static ByteBuf endLine(ByteBuf out) {
        return out.writeByte('\r').writeByte('\n');
    }
}
