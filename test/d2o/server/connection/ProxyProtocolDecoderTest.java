package d2o.server.connection;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Splits;
import io.netty.buffer.ByteBuf;
import io.netty.channel.embedded.EmbeddedChannel;
import org.junit.jupiter.api.Test;

class ProxyProtocolDecoderTest {
    private static final String REQUEST = "GET / HTTP/1.1\r\n\r\n";

    @Test
    void readsAlikeHoweverItIsCut() {
        assertThat(read("PROXY TCP4 192.0.2.1 192.0.2.2 5 80\r\n")).isEqualTo("192.0.2.1 " + REQUEST);
        assertThat(read("\r\n\r\n\0\r\nQUIT\n\41\21\0\14\300\0\2\1\300\0\2\2\0\5\0\120"))
                .isEqualTo("192.0.2.1 " + REQUEST);
        assertThat(read("")).isEqualTo("nobody " + REQUEST);
    }

    private static String read(String header) {
        return Splits.readAlike(header + REQUEST, pieces -> {
            var seen = new StringBuilder();
            var channel = new EmbeddedChannel();
            ProxyProtocolDecoder.read(
                    channel.pipeline(), (source, _) -> seen.append(source == null ? "nobody " : source.host() + " "));
            pieces.forEach(channel::writeInbound);
            for (ByteBuf rest; (rest = channel.readInbound()) != null; rest.release()) {
                seen.append(rest.toString(ISO_8859_1));
            }
            channel.finishAndReleaseAll();
            return seen.toString();
        });
    }
}
