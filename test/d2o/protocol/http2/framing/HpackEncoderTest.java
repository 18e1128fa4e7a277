package d2o.protocol.http2.framing;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.util.AsciiString;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.junit.jupiter.api.Test;

class HpackEncoderTest {
    private static final List<String> NAMES =
            List.of("date", "Content-Type", "content-type", "set-cookie", "x-id", "X-Id", "x-" + "n".repeat(200));

    private final HpackEncoder encoder = new HpackEncoder();

    @Test
    void nettyDecodesWhateverIsEncodedWhileTheTableChanges() throws Http2Exception {
        var decoder = new DefaultHttp2HeadersDecoder(false, false, 1 << 20);
        var random = new Random(1);
        for (int round = 0; round < 5000; round++) {
            while (random.nextInt(50) == 0) {
                int size = List.of(0, 31, 100, 1000, 4096, 65_536).get(random.nextInt(6));
                encoder.limitTable(size);
                decoder.maxHeaderTableSize(size);
            }
            Headers headers = new Headers();
            for (int i = random.nextInt(8); i >= 0; i--) headers.add(NAMES.get(random.nextInt(7)), value(random));

            List<String> sent = new ArrayList<>();
            headers.forEach((name, value) -> sent.add(name.toString().toLowerCase(Locale.ROOT) + ": " + value));
            assertThat(decoder.decodeHeaders(1, encode(headers)))
                    .map(field -> field.getKey() + ": " + field.getValue())
                    .isEqualTo(sent);
        }
    }

    @Test
    void aRepeatStaysCheapHoweverManyValuesComeOnce() {
        encode(new Headers().add("Server", "d2o"));
        for (int id = 0; id < 1000; id++) encode(new Headers().add("x-id", "id-" + id));
        assertThat(encode(new Headers().add("Server", "d2o")).readableBytes()).isLessThanOrEqualTo(2);

        Headers date = new Headers().add("date", "a later one");
        assertThat(List.of(hex(date), hex(date), hex(date)))
                .map(hex -> hex.substring(0, 2))
                .containsExactly("0f", "61", "be");
    }

    @Test
    void aCookieIsNeverIndexed() {
        Headers cookie = new Headers().add("Set-Cookie", "a");
        assertThat(List.of(hex(cookie), hex(cookie))).containsOnly("1f28" + "0161");
    }

    @Test
    void tellsOfATableThatShrankAndGrewAgain() {
        encoder.limitTable(0);
        encoder.limitTable(1 << 20);
        assertThat(hex(new Headers())).isEqualTo("20" + "3fe11f");
        assertThat(hex(new Headers())).isEmpty();
    }

    private static CharSequence value(Random random) {
        int length = random.nextInt(20) == 0 ? random.nextInt(5000) : random.nextInt(10);
        String text = List.of("a", "A", "\u00ff").get(random.nextInt(3)).repeat(length);
        return random.nextBoolean() ? text : new AsciiString(text);
    }

    private String hex(Headers headers) {
        return ByteBufUtil.hexDump(encode(headers));
    }

    private ByteBuf encode(Headers headers) {
        ByteBuf block = Unpooled.buffer();
        encoder.beginBlock(block);
        headers.forEach((name, value) -> encoder.encode(block, name, value));
        return block;
    }
}
