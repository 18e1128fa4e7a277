package d2o.protocol.http1;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Splits;
import d2o.testing.Transcript;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.HttpObject;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RequestReaderTest {
    private static final String CHUNKED = "POST /b HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n";

    @Test
    void readsAPipelineAlikeHoweverItIsCut() {
        String pipeline = "\r\nGET /a HTTP/1.1\r\nhost: a\r\n\r\n"
                + CHUNKED + "3;x=\"y\"\r\nabc\r\nA\r\n0\r\n\r\nGET /\r\n0\r\nsum: 1\r\n\r\n"
                + "PUT /c HTTP/1.0\r\ncontent-length: 4\r\n\r\nGET ";

        assertThat(Splits.readAlike(pipeline, RequestReaderTest::read)).isEqualTo("""
                GET /a[host=a][]
                POST /b[transfer-encoding=chunked]abc0\r
                \r
                GET /[sum=1]
                PUT /c[content-length=4]GET []
                """);
    }

    @Test
    void theLinesOfAHeadMayEndInALoneLineFeed() {
        String pipeline = "\nGET /a HTTP/1.1\nhost: a\n\n"
                + "PUT /b HTTP/1.1\r\ncontent-length: 3\n\r\n a\n"
                + "POST /c HTTP/1.1\ntransfer-encoding: chunked\r\n\n1\r\nx\r\n0\r\n\r\n";

        assertThat(Splits.readAlike(pipeline, RequestReaderTest::read)).isEqualTo("""
                GET /a[host=a][]
                PUT /b[content-length=3] a
                []
                POST /c[transfer-encoding=chunked]x[]
                """);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "GET /a HTTP/1.1\r\nhost : a\r\n\r\n",
                "GET /a HTTP/1.1\r\na: b\r\n c\r\n\r\n",
                "GET /a HTTP/1.1\r\na: b\rc: d\r\n\r\n",
                "GET /a HTTP/1.1\r\na: b\0c\r\n\r\n",
                "GET /a HTTP/1.1\r\n: b\r\n\r\n",
                "POST /a HTTP/1.1\r\ncontent-length: 1\r\ncontent-length: 2\r\n\r\nab",
                CHUNKED + "1\nx\r\n0\r\n\r\n",
                CHUNKED + "1\r\nxy\r\n0\r\n\r\n",
                CHUNKED + "1\r\nx\n0\r\n\r\n",
                "GET /a HTTP/1.1\na: b\n c\n\n",
                CHUNKED + "0\n\r\n",
                CHUNKED + "0\r\n\n",
                CHUNKED + "0\r\na: b\n\r\n",
                CHUNKED + "1\r\nx\r\n0\r\na: b\r\n\n",
                CHUNKED + "-1\r\nx\r\n0\r\n\r\n"
            })
    void refusesAlikeHoweverItIsCut(String request) {
        assertThat(Splits.readAlike(request, RequestReaderTest::read)).endsWith("refused");
    }

    private static String read(List<ByteBuf> pieces) {
        var channel = new EmbeddedChannel(new ChannelInboundHandlerAdapter());
        var reader = new RequestReader();
        var transcript = new Transcript();
        for (ByteBuf piece : pieces) {
            reader.append(channel.pipeline().firstContext(), piece);
            for (HttpObject part; !transcript.isRefused() && (part = reader.next()) != null; ) transcript.add(part);
        }
        reader.release();
        channel.finishAndReleaseAll();
        return transcript.toString();
    }
}
