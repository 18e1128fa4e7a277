package d2o.handler.fastcgi;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.FuzzTarget;
import d2o.testing.Splits;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.CorruptedFrameException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.List;
import java.util.Map;

/** Input is read as an application's records, as a request's parameters and as a CGI script's output. */
public final class RecordFuzzing implements FuzzTarget {
    static final String REPLY = record(Records.STDOUT, "Status: 201 Made\r\nA", 3)
            + record(Records.STDERR, "oh", 0)
            + record(Records.STDOUT, ": b\ncontent-length: 2\r\n\r\nhi", 0)
            + record(Records.END_REQUEST, "\0".repeat(8), 0);

    @Override
    public List<String> seeds() {
        return List.of(REPLY, "\1\2abc\200\0\0\1\0d", "HTTP/1.1 200 OK\r\nLocation: /a\r\n\r\nbody");
    }

    @Override
    public void check(String input) throws IOException {
        assertThat(read(Splits.pieces(input, () -> 3))).isEqualTo(read(Splits.pieces(input, input::length)));
        try {
            Map<String, String> params = Records.params(input.getBytes(ISO_8859_1));
            var written = new ByteArrayOutputStream();
            params.forEach((name, value) -> Records.writePair(written, name, value));
            assertThat(Records.params(written.toByteArray())).isEqualTo(params);
        } catch (ProtocolException refusal) {
            assertThat(refusal).hasMessageContaining("cut short");
        }
        try {
            assertThat(CgiHead.read(new ByteArrayInputStream(input.getBytes(ISO_8859_1))))
                    .endsWith("\r\n");
        } catch (ProtocolException refusal) {
            assertThat(refusal).hasMessageContaining("header");
        }
    }

    /** What the application has said, up to its first fault. */
    static String read(List<ByteBuf> pieces) {
        var reply = new Reading();
        var channel = new EmbeddedChannel(new RecordDecoder(), reply);
        pieces.forEach(channel::writeInbound);
        channel.finishAndReleaseAll();
        return reply.said.toString();
    }

    private static String record(int type, String content, int padding) {
        byte[] header = Records.header(type, Records.REQUEST_ID, content.length());
        header[6] = (byte) padding;
        return new String(header, ISO_8859_1) + content + "\0".repeat(padding);
    }

    private static final class Reading extends SimpleChannelInboundHandler<RecordDecoder.Frame> {
        private final StringBuilder said = new StringBuilder();
        private final CgiResponseParser head = new CgiResponseParser();
        private boolean inBody;
        private boolean refused;

        @Override
        protected void channelRead0(ChannelHandlerContext context, RecordDecoder.Frame frame) throws IOException {
            if (refused || frame.type != Records.STDOUT) return;
            if (!inBody && (inBody = head.read(frame.content()))) {
                said.append("%d %d %s "
                        .formatted(
                                head.status(),
                                head.contentLength(),
                                head.headers().getAll("a")));
            }
            said.append(frame.content().toString(ISO_8859_1));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            refused = true;
            if (!(cause instanceof ProtocolException || cause instanceof CorruptedFrameException)) {
                context.fireExceptionCaught(cause);
            }
        }
    }
}
