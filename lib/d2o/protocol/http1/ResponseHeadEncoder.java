package d2o.protocol.http1;

import d2o.codec.Http1Encoder;
import d2o.http.Headers;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.util.AsciiString;
import java.util.List;
import java.util.stream.IntStream;

/** Writes the status line and the fields of a response. */
final class ResponseHeadEncoder {
    static final String START = "HTTP/1.1 ";

    private static final List<AsciiString> STATUS_LINES =
            IntStream.range(0, 600).mapToObj(ResponseHeadEncoder::statusLine).toList();

    private ResponseHeadEncoder() {}

    /** A status line and fields, still open for more. */
    static Http1Encoder openHead(int status, Headers headers) {
        return Http1Encoder.begin()
                .write(status < STATUS_LINES.size() ? STATUS_LINES.get(status) : statusLine(status))
                .fields(headers, ResponseHeadEncoder::isSent);
    }

    /** How this connection is framed and kept is ours to say. What it may be upgraded to is the handler's. */
    private static boolean isSent(CharSequence name) {
        return !Headers.isHopByHop(name) || Headers.same(name, HttpHeaderNames.UPGRADE);
    }

    private static AsciiString statusLine(int status) {
        return new AsciiString(
                START + status + " " + HttpResponseStatus.valueOf(status).reasonPhrase() + "\r\n");
    }
}
