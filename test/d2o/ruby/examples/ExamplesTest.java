package d2o.ruby.examples;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Certificates;
import d2o.testing.Example;
import d2o.testing.MockBackend;
import d2o.testing.Nginx;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RandomBytes;
import d2o.testing.Reply;
import d2o.testing.TestServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExamplesTest {
    @Test
    void everyLinkOfTheTourWorks() {
        try (TestServer server = Example.inFile("conf/h2o.conf")
                .replacing("/dev/stdout", "/dev/null")
                .start()) {
            List<String> links = Pattern.compile("href=\"([^\"]+)\"")
                    .matcher(server.get(HTTP1, "/").body())
                    .results()
                    .map(link -> link.group(1))
                    .toList();
            assertThat(links)
                    .hasSizeGreaterThanOrEqualTo(5)
                    .allSatisfy(link -> assertThat(server.get(HTTP1, link, "-u", "guest:heavy water")
                                    .status())
                            .as(link)
                            .isEqualTo(200));
            assertThat(server.get(HTTP1, "/hello?name=you").body()).isEqualTo("Hello, you!\n");
            assertThat(server.get(HTTP1, "/private/").status()).isEqualTo(401);
            assertThat(server.get(H2C, "/page").body()).containsSubsequence("part 1,", "part 2,", "part 3,");
        }
    }

    @Test
    void theRubyProxyPassesEverythingBothWays(@TempDir Path folder) throws Exception {
        byte[] content = RandomBytes.of(3_000_000);
        Path upload = Files.write(folder.resolve("upload"), content);
        try (var backend = MockBackend.start(connection -> {
                    byte[] body = connection.readBody(connection.readHead());
                    connection.send(
                            "HTTP/1.1 201 Created\r\nconnection: close\r\ncontent-length: " + body.length + "\r\n\r\n");
                    connection.send(body);
                });
                var server = Example.named("proxy")
                        .replacing("127.0.0.1:9000", "127.0.0.1:" + backend.port())
                        .start()) {
            for (Protocol protocol : List.of(HTTP1, H2C)) {
                Reply reply = server.get(
                        protocol,
                        "/a%2Fb?c",
                        "--data-binary",
                        "@" + upload,
                        "-H",
                        "X-Two-Words: 1",
                        "-H",
                        "Content-Type: a/b");
                assertThat(reply.status()).isEqualTo(201);
                assertThat(reply.bytes()).isEqualTo(content);
            }
            assertThat(backend.requests())
                    .hasSize(2)
                    .allSatisfy(head -> assertThat(head)
                            .startsWith("POST /a%2Fb?c ")
                            .contains("\nx-two-words: 1", "\ncontent-type: a/b"));
            server.get(HTTP1, "/");
            assertThat(backend.requests().getLast()).doesNotContainIgnoringCase("content-length", "transfer-encoding");
        }
    }

    @Test
    void theRubyProxyFrontsNginx() {
        try (var nginx = Nginx.start("location / { return 200 \"$request_method $request_uri\"; }");
                var server = Example.named("proxy")
                        .replacing("127.0.0.1:9000", "[unix:" + nginx.socketPath() + "]")
                        .start()) {
            assertThat(server.get(H2C, "/a?b").body()).isEqualTo("GET /a?b");
            assertThat(server.get(HTTP1, "/a?b", "-I").header("content-length")).isEqualTo("9");
        }
    }

    @Test
    void tls() {
        var files = Certificates.localhost();
        try (var server = Example.named("tls").withCertificates(files).start()) {
            String url = "https://127.0.0.1:" + server.port();
            assertThat(Programs.run("curl", "-sS", "--cacert", files.ca().toString(), url)
                            .orFail())
                    .isEqualTo("HTTP/2 over https\n");
        }
    }

    @Test
    void unixSocket(@TempDir Path folder) {
        String socket = folder.resolve("d2o.sock").toString();
        try (var _ =
                Example.named("unix-socket").replacing("/tmp/d2o.sock", socket).start()) {
            assertThat(Programs.run("curl", "-sS", "--unix-socket", socket, "http://localhost/")
                            .orFail())
                    .isEqualTo("Hello, world!\n");
        }
    }
}
