package d2o.ruby.rack;

import static d2o.testing.Protocol.HTTP1;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.ruby.Sandbox;
import d2o.testing.EveryProtocol;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.Reply;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EnvTest {
    @AutoClose
    static final Sandbox ruby =
            new Sandbox("setenv: {TIER: gold, REMOTE_PORT: hidden}\ntemp-buffer-threshold: 1048576", "");

    private static final String DECLINE = "->(env) { [399, {}, []] }";

    @EveryProtocol
    void describesTheRequest(Protocol protocol) {
        ruby.serve(DECLINE);
        Reply reply = ruby.get(
                protocol, "/a%20b%2Fc/../d?x=%31", "-H", "Host: shop.test", "-H", "Content-Type: a/b", "-d", "hi");
        assertThat(reply.body().lines())
                .contains(
                        "REQUEST_METHOD=POST",
                        "SCRIPT_NAME=/app",
                        "PATH_INFO=/a%20b%2Fc/../d",
                        "QUERY_STRING=x=%31",
                        "REQUEST_URI=/app/a%20b%2Fc/../d?x=%31",
                        "SERVER_NAME=default",
                        "HTTP_HOST=shop.test",
                        "REMOTE_ADDR=127.0.0.1",
                        "CONTENT_TYPE=a/b",
                        "CONTENT_LENGTH=2",
                        "TIER=gold",
                        "REMOTE_PORT=hidden",
                        "rack.url_scheme=" + protocol.scheme(),
                        "body=hi")
                .noneMatch(line -> line.startsWith("HTTP_CONTENT"));
    }

    @EveryProtocol
    void joinsRepeatedHeaders(Protocol protocol) {
        ruby.serve(DECLINE);
        Reply reply = ruby.get(protocol, "", "-H", "A: 1", "-H", "a: 2", "-H", "Cookie: b=1", "-H", "Cookie: c=2");
        assertThat(reply.body().lines()).contains("HTTP_A=1, 2", "HTTP_COOKIE=b=1; c=2", "PATH_INFO=");
    }

    @EveryProtocol
    void anUnderscoreNeverStandsInForAHyphen(Protocol protocol) {
        ruby.serve("->(env) { [200, {}, [env['HTTP_X_USER'].inspect]] }");
        String forged = "X_User: forged";
        String real = "X-User: real";
        assertThat(ruby.get(protocol, "", "-H", forged).body()).isEqualTo("nil");
        assertThat(ruby.get(protocol, "", "-H", forged, "-H", real).body()).isEqualTo("\"real\"");
        assertThat(ruby.get(protocol, "", "-H", real, "-H", forged).body()).isEqualTo("\"real\"");
    }

    @Test
    void isFreshAndMutable() {
        ruby.serve(
                "->(env) { [200, {}, [env['REQUEST_METHOD'] << '!', env['SERVER_SOFTWARE'].clear, env['x'], env['x'] = 1]] }");
        assertThat(ruby.get().body()).isEqualTo("GET!1");
        assertThat(ruby.get().body()).isEqualTo("GET!1");
    }

    @Test
    void requestDataMixesWithLiteralsAndRegexps() {
        ruby.serve(
                "->(env) { [200, {}, [env['HTTP_A'] =~ /^x/ ? env['HTTP_A'].bytesize : \"é #{env['HTTP_A'] == 'é'}\"]] }");
        try (RawConnection client = RawConnection.to(ruby.server().port())) {
            client.send("GET /app HTTP/1.1\r\nhost: a\r\na: \u00c3\u00a9\r\n\r\n".getBytes(ISO_8859_1));
            assertThat(client.readReply().body()).isEqualTo("é true");
            client.send("GET /app HTTP/1.1\r\nhost: a\r\na: x\u00ff\r\n\r\n".getBytes(ISO_8859_1));
            assertThat(client.readReply().body()).isEqualTo("2");
        }
    }

    @EveryProtocol
    void inputReadsAsRackSays(Protocol protocol) {
        ruby.serve("""
                lambda do |env|
                  input = env["rack.input"]
                  buffer = +"old"
                  seen = [input.gets, input.read(2, buffer), buffer, input.read, input.read, input.read(1), input.gets]
                  input.rewind
                  [200, {}, [(seen << input.read(1) << input.to_a).inspect]]
                end""");
        assertThat(ruby.get(protocol, "", "--data-binary", "a\nbcd\ne").body())
                .isEqualTo(
                        "[\"a\\n\", \"bc\", \"bc\", \"d\\ne\", \"\", nil, nil, \"a\", [\"a\\n\", \"bcd\\n\", \"e\"]]");
    }

    @Test
    void aRequestWithoutABodyStillHasAnInput() {
        ruby.serve("->(env) { [200, {}, [[env['rack.input'].read, env['CONTENT_LENGTH']].inspect]] }");
        assertThat(ruby.get().body()).isEqualTo("[\"\", nil]");
    }

    @Test
    void aChunkedUploadHasItsRealLength() {
        ruby.serve("->(env) { [200, {}, [env['CONTENT_LENGTH'], env['rack.input'].read]] }");
        assertThat(ruby.get(HTTP1, "", "-H", "Transfer-Encoding: chunked", "-d", "hello")
                        .body())
                .isEqualTo("5hello");
    }

    @EveryProtocol
    void theNextHandlerGetsTheWholeBodyEvenFromDisk(Protocol protocol, @TempDir Path folder) throws Exception {
        String content = "0123456789abcdef".repeat(200_000);
        Path upload = Files.writeString(folder.resolve("upload"), content);
        ruby.serve("->(env) { [399, { 'x-read' => env['rack.input'].read(2_000_000).size }, []] }");
        Reply reply = ruby.get(protocol, "", "--data-binary", "@" + upload);
        assertThat(reply.header("x-read")).isEqualTo("2000000");
        assertThat(reply.body().endsWith("body=" + content)).isTrue();
    }

    @Test
    void aBodyOnDiskIsTheSameInPartsAndAfterARewind(@TempDir Path folder) throws Exception {
        String content = IntStream.range(0, 400_000).mapToObj(Integer::toString).collect(joining());
        Path upload = Files.writeString(folder.resolve("upload"), content);
        ruby.serve("->(env) { input = env['rack.input']; parts = []; part = nil;"
                + " parts << part while (part = input.read(10_000)); input.rewind; [200, {}, parts << input.read] }");
        Reply reply = ruby.get(HTTP1, "", "--data-binary", "@" + upload);
        assertThat(reply.body().equals(content + content)).isTrue();
    }

    @Test
    void inputIsUnusableAfterItsRequest() {
        ruby.serve("->(env) { $input = env['rack.input']; [200, {}, []] }");
        ruby.get(HTTP1, "", "-d", "x");
        assertThat(ruby.eval("$input.read rescue $!.class")).isEqualTo("IOError");
    }

    @Test
    void errorsGoToTheLogAsText() {
        ruby.serve("->(env) { env['rack.errors'].puts('one', \"two\\e[0m\"); [200, {}, []] }");
        ruby.get();
        assertThat(ruby.log().lines()).hasSize(2).allMatch(line -> line.contains("/app: ") && !line.contains("\u001b"));
    }

    @Test
    void aLoggerCanWriteToTheErrorStream() {
        ruby.serve("require 'logger'; ->(env) { Logger.new(env['rack.errors']).info('noted'); [200, {}, []] }");
        assertThat(ruby.get().status()).isEqualTo(200);
        ruby.server().awaitLog("INFO -- : noted");
    }
}
