package d2o.protocol.websocket;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import d2o.testing.Protocol;
import d2o.testing.TestServer;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The conformance suite for WebSocket. Too slow for every build, it runs with {@code mvn test -Pautobahn}. */
class Autobahn {
    /** Section 9 measures speed, and 12 and 13 are about compression, which d2o does not offer. */
    private static final String CASES = System.getProperty("autobahn.cases", "1.*,2.*,3.*,4.*,5.*,6.*,7.*,10.*");

    private static final List<String> PASSES = List.of("OK", "NON-STRICT", "INFORMATIONAL");

    private static final String DRIVER = """
            import sys
            from autobahntestsuite import wstest
            url, cases, reports = sys.argv[1:]
            servers = [{"agent": "d2o", "url": url}]
            spec = {"servers": servers, "cases": cases.split(","), "outdir": reports, "options": {"failByDrop": False}}
            wstest.start({"mode": "fuzzingclient"}, spec)
            """;

    @AutoClose
    private static final TestServer ENDPOINT = TestServer.withPaths("""
            /:
              mruby.handler: |
                ->(env) { H2O::WebSocket.accept(env, max_message_bytes: 16 << 20) { |ws| ws.each { ws << _1 } } }
            """);

    @AutoClose
    private static final TestServer RELAY = TestServer.withPaths(
            "/: {proxy.reverse.url: \"%s\", proxy.websocket: ON}".formatted(ENDPOINT.url(Protocol.HTTP1, "/")));

    @ParameterizedTest
    @ValueSource(strings = {"endpoint", "relay"})
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void passesEveryCase(String subject) throws Exception {
        TestServer server = subject.equals("relay") ? RELAY : ENDPOINT;

        JsonObject results = run(server, Path.of(System.getProperty("d2o.build"), "autobahn", subject));

        Map<String, Integer> tally = new TreeMap<>();
        Map<String, String> failures = new TreeMap<>();
        results.asMap().forEach((id, result) -> {
            String behaviour = result.getAsJsonObject().get("behavior").getAsString();
            String closing = result.getAsJsonObject().get("behaviorClose").getAsString();
            tally.merge(behaviour, 1, Integer::sum);
            if (!PASSES.containsAll(List.of(behaviour, closing))) failures.put(id, behaviour + ", closing " + closing);
        });
        System.out.println(subject + ": " + tally);
        assertThat(tally).isNotEmpty();
        assertThat(failures).isEmpty();
        assertThat(ENDPOINT.errorLog() + RELAY.errorLog()).isEmpty();
    }

    /** The suite is Python 2, and runs on Jython in a JVM of its own. */
    private static JsonObject run(TestServer server, Path reports) throws Exception {
        Path index = Files.createDirectories(reports).resolve("index.json");
        Path log = reports.resolve("output.txt");
        Files.deleteIfExists(index);
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String jars = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(jar -> jar.matches(".*/(autobahntestsuite|jython)[^/]*\\.jar"))
                .collect(joining(File.pathSeparator));
        String url = "ws://127.0.0.1:" + server.port();
        Process suite = new ProcessBuilder(
                        java, "-cp", jars, "org.python.util.jython", "-c", DRIVER, url, CASES, reports.toString())
                .directory(reports.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            suite.waitFor();
        } finally {
            suite.destroyForcibly();
        }
        assertThat(index).as("the results; see %s", log).exists();
        return JsonParser.parseString(Files.readString(index)).getAsJsonObject().getAsJsonObject("d2o");
    }
}
