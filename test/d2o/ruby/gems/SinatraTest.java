package d2o.ruby.gems;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Example;
import d2o.testing.Launcher;
import d2o.testing.Protocol;
import d2o.testing.RandomBytes;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.codec.digest.DigestUtils;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The example, on Debian's Sinatra. */
class SinatraTest {
    @AutoClose
    private static TestServer server;

    @TempDir
    private Path folder;

    @BeforeAll
    static void start() {
        server = Example.start("sinatra");
    }

    @Test
    void routes() {
        assertThat(server.get(HTTP1, "/hello/Zo%C3%AB").body()).isEqualTo("Hello, Zoë!\n");
        assertThat(server.get(HTTP1, "/hello/you", "-I").header("content-length"))
                .isEqualTo("12");
        assertThat(server.get(HTTP1, "/missing").status()).isEqualTo(404);
    }

    @Test
    void keepsASessionForEachVisitor() {
        String jar = folder.resolve("jar").toString();
        assertThat(server.get(HTTP1, "/visits", "-c", jar).body()).isEqualTo("visit 1\n");
        assertThat(server.get(HTTP1, "/visits", "-b", jar).body()).isEqualTo("visit 2\n");
        assertThat(server.get(HTTP1, "/visits").body()).isEqualTo("visit 1\n");
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2C"})
    void takesAnUpload(Protocol protocol) throws IOException {
        byte[] content = RandomBytes.of(1_500_000);
        Path file = Files.write(folder.resolve("é.bin"), content);
        assertThat(server.get(protocol, "/upload", "-F", "file=@" + file).body())
                .as(server::errorLog)
                .isEqualTo(DigestUtils.sha256Hex(content) + "  é.bin\n");
    }

    @Test
    void streams() {
        Reply reply = server.get(HTTP1, "/countdown", "--raw");
        assertThat(reply.header("transfer-encoding")).isEqualTo("chunked");
        assertThat(reply.body().lines()).containsSubsequence("3", "2", "1", "0");
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1", "H2C"})
    void sendsAFileWholeOrInPart(Protocol protocol) throws IOException {
        String source = Files.readString(Launcher.HOME.resolve("conf/examples/sinatra/app.rb"));
        assertThat(server.get(protocol, "/source").body()).isEqualTo(source);
        assertThat(server.get(protocol, "/source", "-r", "2-7").body()).isEqualTo(source.substring(2, 8));
    }
}
