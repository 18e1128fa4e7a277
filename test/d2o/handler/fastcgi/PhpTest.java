package d2o.handler.fastcgi;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.Example;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.commons.codec.digest.DigestUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A spawned php-cgi, and a php-fpm that listens on TCP and on a Unix socket. */
class PhpTest {
    private static final String ME = System.getProperty("user.name");
    private static final Scratch FILES = Scratch.create();
    private static final byte[] UPLOAD = new byte[3_000_000];
    private static Programs.Running fpm;
    private static TestServer server;

    @BeforeAll
    static void start() throws IOException {
        String printVariables = "<?php foreach ($_SERVER as $k => $v) if (is_string($v)) echo \"$k=$v\\n\";";
        FILES.write("env.php", printVariables);
        FILES.write("index.php", printVariables);
        FILES.write("script.unknown", printVariables);
        FILES.write("plain.txt", "<?php plain");
        FILES.write("digest.php", "<?php echo $_SERVER['CONTENT_LENGTH'], ' ', md5_file('php://input');");
        FILES.write("large.php", "<?php for ($i = 0; $i < 3000; $i++) echo str_repeat('x', 1000);");
        FILES.write("headers.php", """
                <?php http_response_code(418); setcookie('a', '1'); setcookie('b', '2');
                header('Connection: x-private'); header('X-Private: 1');
                header('Link: </plain.txt>; rel=preload; x-http2-push-only');
                error_log('from the script'); echo 'tea';
                """);
        FILES.write("pid.php", "<?php echo getmypid();");
        FILES.write("early.php", """
                <?php echo getmypid(); fastcgi_finish_request();
                while (!file_exists(__DIR__ . '/done')) usleep(5000);""");
        FILES.write("push.php", "<?php header('Link: </plain.txt>; rel=preload');");
        new Random(1).nextBytes(UPLOAD);
        Files.write(FILES.resolve("upload"), UPLOAD);
        Files.createSymbolicLink(FILES.resolve("link"), Files.createDirectories(FILES.resolve("a/b")));
        Path here = Path.of("").toRealPath();
        int port = Programs.freePort();
        fpm = startFpm(port);
        server = TestServer.withPaths("""
                user: ME
                file.index: [index.php]
                setenv: {KEPT: outer, DROPPED: outer}
                file.custom-handler:
                  extension: [.php]
                  fastcgi.spawn: PHP_FCGI_CHILDREN=2 exec php-cgi -n
                  fastcgi.document_root: /docs/
                  setenv: {HTTP_X_HIDDEN: configured}
                  unsetenv: DROPPED
                """.replace("ME", ME), """
                /cgi: {file.dir: DIR}
                /tcp: {file.dir: DIR, file.custom-handler: {extension: .php, fastcgi.connect: PORT}}
                /unix:
                  file.dir: DIR
                  fastcgi.timeout.keepalive: 60000
                  file.custom-handler: {extension: .php, fastcgi.connect: {type: unix, port: DIR/fpm.sock}}
                /default: {file.dir: DIR, file.custom-handler: {extension: default, fastcgi.connect: {host: localhost, port: PORT}}}
                /up: {file.dir: UP, file.custom-handler: {extension: .php, fastcgi.connect: PORT}}
                /linked: {file.file: DIR/link/../../env.php, file.custom-handler: {extension: .php, fastcgi.connect: PORT}}
                /filtered:
                  file.dir: DIR
                  header.add: "x-path: 1"
                  file.custom-handler:
                    extension: .php
                    fastcgi.connect: PORT
                    header.add: "x-script: 1"
                    access-log: {path: DIR/scripts.log, format: "%U %s"}
                /source: {file.dir: DIR, file.mime.addtypes: {text/plain: .php}}
                /single: {file.file: DIR/env.php}
                /app: {fastcgi.connect: PORT, setenv: {SCRIPT_FILENAME: DIR/env.php}}
                /front: {file.dir: DIR, redirect: {url: /cgi/index.php/, internal: YES, status: 307}}
                /inward: {redirect: {url: /shown/, internal: YES, status: 307}}
                /shown: {fastcgi.connect: PORT, setenv: {SCRIPT_FILENAME: DIR/env.php}, fastcgi.send-delegated-uri: ON}
                /: {file.dir: DIR}
                """.replace(
                        "DIR", FILES.path().toString())
                .replace("PORT", "" + port)
                .replace("UP", "../" + here.getParent().relativize(FILES.path())));
    }

    private static Programs.Running startFpm(int port) throws IOException {
        String pool = "user = %s\npm = static\npm.max_children = 2\nsecurity.limit_extensions =\n".formatted(ME);
        Path config = FILES.write(
                "fpm.conf",
                "[global]\nerror_log = %s\n[unix]\nlisten = %s\n%s[tcp]\nlisten = 127.0.0.1:%d\n%s"
                        .formatted(FILES.resolve("fpm.log"), FILES.resolve("fpm.sock"), pool, port, pool));
        try (var programs = Files.newDirectoryStream(Path.of("/usr/sbin"), "php-fpm*")) {
            var running = Programs.start(programs.iterator().next().toString(), "-nFR", "-y", config.toString());
            Programs.awaitPort(port);
            return running;
        }
    }

    @AfterAll
    static void stop() {
        server.close();
        fpm.close();
        FILES.close();
    }

    @EveryProtocol
    void describesTheRequest(Protocol protocol) {
        Map<String, String> env = variables(server.get(
                protocol,
                "/cgi/env.php/a%20b?q=%20",
                "-d",
                "x=1",
                "-H",
                "Cookie: a=1",
                "-H",
                "Cookie: b=2",
                "-H",
                "X-Twice: 1",
                "-H",
                "X-Twice: 2",
                "-H",
                "X-Hidden: sent",
                "-H",
                "Host: site.test"));
        assertThat(env)
                .containsEntry("REQUEST_METHOD", "POST")
                .containsEntry("REQUEST_URI", "/cgi/env.php/a%20b?q=%20")
                .containsEntry("QUERY_STRING", "q=%20")
                .containsEntry("SCRIPT_NAME", "/cgi/env.php")
                .containsEntry("SCRIPT_FILENAME", FILES.resolve("env.php").toString())
                .containsEntry("PATH_INFO", "/a b")
                .containsEntry("DOCUMENT_ROOT", "/docs/")
                .containsEntry("PATH_TRANSLATED", "/docs/a b")
                .containsEntry("CONTENT_LENGTH", "3")
                .containsEntry("CONTENT_TYPE", "application/x-www-form-urlencoded")
                .containsEntry("SERVER_NAME", "default")
                .containsEntry("SERVER_PORT", "" + server.port(protocol))
                .containsEntry("SERVER_PROTOCOL", protocol.version())
                .containsEntry("REMOTE_ADDR", "127.0.0.1")
                .containsEntry("HTTP_HOST", "site.test")
                .containsEntry("HTTP_X_TWICE", "1, 2")
                .containsEntry("HTTP_X_HIDDEN", "configured")
                .containsEntry("KEPT", "outer")
                .doesNotContainKey("DROPPED");
        assertThat(env.get("HTTP_COOKIE")).matches("a=1; ?b=2");
        assertThat(env.get("HTTPS")).isEqualTo(protocol.isTls() ? "on" : null);
    }

    @EveryProtocol
    void withholdsHeadersThatCouldPoseAsOthers(Protocol protocol) {
        assertThat(variables(
                        server.get(protocol, "/tcp/env.php", "-H", "X_Forwarded_For: a", "-H", "X.Forwarded.For: b")))
                .containsKey("HTTP_HOST")
                .doesNotContainKey("HTTP_X_FORWARDED_FOR");
    }

    @ParameterizedTest
    @CsvSource({
        "/cgi/, /cgi/index.php,, /cgi/",
        "/cgi/env.php/, /cgi/env.php, /, /cgi/env.php/",
        "/single/x, /single/x,, /single/x",
        "/app/a/../b, '', /app/b, /app/a/../b",
        "/default/script.unknown, /default/script.unknown,, /default/script.unknown",
        "/front/post/1, /cgi/index.php, /post/1, /front/post/1",
        "/inward/x, '', /shown/x, /shown/x"
    })
    void findsTheScript(String path, String scriptName, String pathInfo, String uri) {
        Map<String, String> env = variables(server.get(Protocol.HTTP1, path));
        assertThat(env).containsEntry("SCRIPT_NAME", scriptName).containsEntry("REQUEST_URI", uri);
        assertThat(env.get("PATH_INFO")).isEqualTo(pathInfo);
    }

    @Test
    void resolvesTheDotsThatPhpFpmWouldRefuse() throws IOException {
        for (String path : List.of("/up/env.php", "/linked/")) {
            assertThat(variables(server.get(Protocol.HTTP1, path)).get("SCRIPT_FILENAME"))
                    .isEqualTo(FILES.resolve("env.php").toRealPath().toString());
        }
    }

    @Test
    void aRequestDoesNotWaitBehindAScriptThatWorksOnAfterItsResponse() {
        try {
            String busy = server.get(Protocol.HTTP1, "/unix/early.php").body();
            for (int i = 0; i < 3; i++) {
                assertThat(server.get(Protocol.HTTP1, "/unix/pid.php").body())
                        .matches("\\d+")
                        .isNotEqualTo(busy);
            }
        } finally {
            FILES.write("done", "");
        }
    }

    @Test
    void aCustomHandlerHasFiltersAndALogOfItsOwn() throws IOException {
        assertThat(server.get(Protocol.HTTP1, "/filtered/plain.txt").header("x-script"))
                .isNull();
        Reply script = server.get(Protocol.HTTP1, "/filtered/pid.php");
        assertThat(script.headers("x-script")).containsExactly("1");
        assertThat(script.headers("x-path")).containsExactly("1");
        Await.until("the log", () -> Files.size(FILES.resolve("scripts.log")) > 0);
        assertThat(FILES.resolve("scripts.log")).hasContent("/filtered/pid.php 200\n");
    }

    @Test
    void runsOnlyFilesWithItsExtension() {
        assertThat(server.get(Protocol.HTTP1, "/cgi/plain.txt/x.php").status()).isEqualTo(404);
        assertThat(server.get(Protocol.HTTP1, "/cgi/none.php").status()).isEqualTo(404);
        assertThat(server.get(Protocol.HTTP1, "/app/env.php%00").status()).isEqualTo(400);
        assertThat(server.get(Protocol.HTTP1, "/default/plain.txt").body()).isEqualTo("<?php plain");
        assertThat(server.get(Protocol.HTTP1, "/source/env.php").body()).startsWith("<?php");
    }

    @EveryProtocol
    void carriesLargeBodiesBothWays(Protocol protocol) {
        String upload = FILES.resolve("upload").toString();
        String digest = UPLOAD.length + " " + DigestUtils.md5Hex(UPLOAD);
        for (String backend : List.of("/cgi", "/tcp", "/unix")) {
            assertThat(server.get(protocol, backend + "/digest.php", "-T", upload)
                            .body())
                    .isEqualTo(digest);
            assertThat(server.get(protocol, backend + "/large.php").body()).isEqualTo("x".repeat(3_000_000));
        }
        assertThat(server.get(protocol, "/tcp/digest.php", "-T", upload, "-H", "Transfer-Encoding: chunked")
                        .body())
                .isEqualTo(digest);
    }

    @Test
    void carriesHeadersThatFillSeveralRecords() {
        String value = "v".repeat(40_000);
        assertThat(variables(server.get(Protocol.HTTP1, "/tcp/env.php", "-H", "A: " + value, "-H", "B: " + value)))
                .containsEntry("HTTP_A", value)
                .containsEntry("HTTP_B", value);
    }

    @EveryProtocol
    void passesOnTheStatusTheHeadersAndTheErrors(Protocol protocol) {
        Reply reply = server.get(protocol, "/unix/headers.php");
        assertThat(reply.status()).isEqualTo(418);
        assertThat(reply.body()).isEqualTo("tea");
        assertThat(reply.headers("set-cookie")).containsExactly("a=1", "b=2");
        assertThat(reply.header("x-private")).isNull();
        assertThat(reply.header("link")).isNull();
        assertThat(server.get(protocol, "/unix/headers.php", "-I").status()).isEqualTo(418);
        server.awaitLog("from the script");
    }

    @Test
    void pushesWhatItsLinksName() {
        assertThat(Programs.run("nghttp", server.url(Protocol.H2C, "/tcp/push.php"))
                        .orFail())
                .isEqualTo("<?php plain");
    }

    @Test
    void servesManyRequestsAtOnce() {
        for (String backend : List.of("/cgi", "/tcp")) {
            String url = server.url(Protocol.H2C, backend + "/env.php");
            assertThat(Programs.run("h2load", "-n300", "-c2", "-m30", url).orFail())
                    .contains("300 2xx");
        }
    }

    @Test
    void runsTheExample() {
        try (var example = Example.named("cgi")
                .replacing("hosts:", "user: " + ME + "\nhosts:")
                .start()) {
            assertThat(example.get(Protocol.HTTP1, "/hello.php").body()).isEqualTo("Hello from PHP, 127.0.0.1\n");
            assertThat(example.get(Protocol.HTTP1, "/hello.cgi").body()).isEqualTo("Hello from CGI, 127.0.0.1\n");
        }
    }

    static Map<String, String> variables(Reply reply) {
        assertThat(reply.status()).as("%s", reply).isEqualTo(200);
        return reply.body()
                .lines()
                .map(line -> line.split("=", 2))
                .filter(pair -> pair.length == 2)
                .collect(toMap(pair -> pair[0], pair -> pair[1]));
    }
}
