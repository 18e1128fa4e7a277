package d2o.client;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Url;
import d2o.testing.Splits;
import d2o.testing.Transcript;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.HttpObject;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResponseDecoderTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            GET,  200 OK|content-length: 3||abc,                        200[content-length=3]abc[]
            HEAD, 200 OK|content-length: 3||,                           200[content-length=3][]
            GET,  200 OK||to the end,                                   200[]to the end[]
            GET,  200 OK|transfer-encoding: chunked||1;a|x|1|y|0|b: c||, 200[transfer-encoding=chunked]xy[b=c]
            GET,  103 Hints|link: a||HTTP/1.1 204 None||,               103[link=a][] 204[][]
            GET,  200 OK|transfer-encoding: chunked||1|x|z|,            200[transfer-encoding=chunked]xrefused
            GET,  200 OK~content-length: 3~~abc,                        200[content-length=3]abc[]
            GET,  200 OK|a: b~content-length: 3||abc,                   '200[a=b, content-length=3]abc[]'
            GET,  200 OK~transfer-encoding: chunked~~1|x|0||,           200[transfer-encoding=chunked]x[]
            GET,  200 OK|transfer-encoding: chunked||1~x|0||,           200[transfer-encoding=chunked]refused
            GET,  200 OK|transfer-encoding: chunked||1|x~0||,           200[transfer-encoding=chunked]xrefused
            GET,  200 OK|content-length: 3|content-length: 3||abc,      200[content-length=3]abc[]
            GET,  '200 OK|content-length: 3, 3||abc',                   200[content-length=3]abc[]
            GET,  200 OK|a(b: c||,                                      refused
            GET,  200 OK|a: b\1c||,                                     refused
            GET,  200 OK|content-length: 3|content-length: 2||abc,      refused
            GET,  200 OK|transfer-encoding: chunked|transfer-encoding: chunked||1|x|0||, 200[transfer-encoding=chunked]x[]
            """)
    void readsAlikeHoweverItIsCut(String method, String lines, String expected) {
        String read = Splits.readAlike("HTTP/1.1 " + lines.replace("|", "\r\n").replace('~', '\n'), pieces -> {
            var decoder = new ResponseDecoder();
            decoder.expectResponseTo(Request.of(method, Url.parse("http://a.test/"), new Headers(), Body.EMPTY));
            var channel = new EmbeddedChannel(decoder);
            pieces.forEach(channel::writeInbound);
            channel.finish();
            var transcript = new Transcript();
            for (HttpObject part; (part = channel.readInbound()) != null; ) transcript.add(part);
            return transcript.toString();
        });

        assertThat(read.strip().replace('\n', ' ')).isEqualTo(expected);
    }
}
