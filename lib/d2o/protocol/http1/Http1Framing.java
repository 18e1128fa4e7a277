package d2o.protocol.http1;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import d2o.http.Headers;
import d2o.protocol.wire.RequestRules;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The bytes around a response's content. Written directly, because Netty's encoder wants every header copied first. */
final class Http1Framing {
    private static final int CRLF = '\r' << 8 | '\n';
    private static final int COLON_SPACE = ':' << 8 | ' ';
    private static final int USUAL_HEAD_BYTES = 256;
    private static final List<AsciiString> STATUS_LINES =
            IntStream.range(0, 600).mapToObj(Http1Framing::statusLine).toList();

    private Http1Framing() {}

    /** A status line and fields, still open for more, in a buffer with {@code spare} bytes of room after them. */
    static ByteBuf openHead(ByteBufAllocator allocator, int status, Headers headers, int spare) {
        ByteBuf head = allocator.ioBuffer(USUAL_HEAD_BYTES + spare);
        write(head, status < STATUS_LINES.size() ? STATUS_LINES.get(status) : statusLine(status));
        for (int i = 0; i < headers.size(); i++) {
            CharSequence name = headers.name(i);
            // How this connection is framed and kept is ours to say. What it may be upgraded to is the handler's.
            if (!Headers.isHopByHop(name) || Headers.same(name, HttpHeaderNames.UPGRADE)) {
                addField(head, name, headers.value(i));
            }
        }
        return head;
    }

    static void addField(ByteBuf head, CharSequence name, CharSequence value) {
        write(head, name).writeShort(COLON_SPACE);
        endLine(write(head, value));
    }

    static ByteBuf endLine(ByteBuf buffer) {
        return buffer.writeShort(CRLF);
    }

    static ByteBuf chunkSize(ByteBuf buffer, int size) {
        return endLine(write(buffer, Integer.toHexString(size)));
    }

    static ByteBuf lastChunk(ByteBufAllocator allocator, @Nullable Headers trailers) {
        ByteBuf last = chunkSize(allocator.ioBuffer(), 0);
        if (trailers != null) {
            trailers.forEach((name, value) -> {
                if (RequestRules.isAllowedTrailer(name)) addField(last, name, value);
            });
        }
        return endLine(last);
    }

    private static ByteBuf write(ByteBuf buffer, CharSequence text) {
        buffer.writeCharSequence(text, ISO_8859_1);
        return buffer;
    }

    private static AsciiString statusLine(int status) {
        return new AsciiString(
                "HTTP/1.1 " + status + " " + HttpResponseStatus.valueOf(status).reasonPhrase() + "\r\n");
    }
}
