package d2o.server;

import static d2o.testing.Protocol.H2C;
import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Curl;
import d2o.testing.H2o;
import d2o.testing.Launcher;
import d2o.testing.Nginx;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;

/**
 * Sends the same requests to Debian's h2o and to d2o, on one config. The replies must differ in just the parts that the
 * table lists, and for a reason that the manual gives.
 */
class DifferentialTest {
    @AutoClose
    static final Scratch root = Scratch.create();

    @AutoClose
    static final Nginx backend = Nginx.start("""
            location / {
              return 200 "$request_method $request_uri host=$http_host for=$http_x_forwarded_for proto=$http_x_forwarded_proto via=$http_via cookie=$http_cookie extra=$http_x_extra length=$content_length";
            }
            location /base/twice { add_header transfer-encoding chunked; sub_filter a b; sub_filter_types *; return 200 a; }
            location /base/moved { return 302 http://$http_host/base/there; }""");

    static TestServer d2o;
    static H2o h2o;
    static int h2oPort;

    @BeforeAll
    static void startBoth() throws IOException {
        Files.createDirectory(root.resolve("dir"));
        for (String name : List.of("a.txt", "index.html", "a.thing", "a.unknown", "a.js", "a b.css", "dir/b.txt")) {
            Files.setLastModifiedTime(
                    root.write(name, (name + "\n").repeat(50)), FileTime.fromMillis(1_700_000_000_000L));
        }
        Programs.run("gzip", "-k", root.resolve("a.txt").toString()).orFail();
        root.write("a.php", """
                <?php http_response_code(202); header("X-A: 1");
                foreach (["SCRIPT_NAME", "PATH_INFO", "REQUEST_URI", "QUERY_STRING", "HTTP_HOST", "TIER"] as $key) echo $_SERVER[$key] ?? "-", " ";
                echo file_get_contents("php://input");""");
        String config = Files.readString(Launcher.HOME.resolve("test/resources/differential/h2o.conf"))
                .replace("ROOT", root.path().toString())
                .replace("BACKEND", "127.0.0.1:" + backend.port());
        String listen = "num-threads: 1\nlisten: {host: 127.0.0.1, port: %d}\n";
        d2o = TestServer.withConfig(listen.formatted(0) + config);
        h2oPort = Programs.freePort();
        h2o = H2o.start(root.write("h2o.conf", listen.formatted(h2oPort) + config));
    }

    @AfterAll
    static void stopBoth() {
        d2o.close();
        h2o.close();
    }

    @ParameterizedTest(name = "{0}")
    @CsvFileSource(resources = "/differential/requests.txt", delimiter = '|', quoteCharacter = '\'')
    void repliesAreTheSameButForWhatTheManualLists(String request, String differing, String topic) throws IOException {
        for (Protocol protocol : List.of(HTTP1, H2C)) {
            Map<String, String> theirs = H2o.parts(send(protocol, h2oPort, request));
            Map<String, String> ours = H2o.parts(send(protocol, d2o.port(), request));
            assertThat(String.join(" ", H2o.differingParts(theirs, ours)))
                    .as("%s %s%nH2O: %s%nd2o: %s", protocol, request, theirs, ours)
                    .isEqualTo(differing == null ? "" : differing);
        }
        if (differing != null) H2o.assertThatTheManualLists(topic);
    }

    /** A request is a target, then arguments for curl; a plus sign stands for a space within one. */
    private static Reply send(Protocol protocol, int port, String request) {
        List<String> words = new ArrayList<>(Arrays.stream(request.split(" +"))
                .map(word -> word.replace('+', ' '))
                .toList());
        String target = words.removeFirst();
        if (!request.contains("Host:")) words.addAll(List.of("-H", "Host: site.test"));
        return Curl.get(protocol, "http://127.0.0.1:" + port + target, words.toArray(String[]::new));
    }
}
