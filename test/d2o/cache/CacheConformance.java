package d2o.cache;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.TestServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The conformance suite for HTTP caches. It needs npm, and runs with {@code mvn test -Dtest=CacheConformance}. */
class CacheConformance {
    private static final String SUITE = "http-cache-tests@0.4.5";
    private static final Pattern TEST_ID = Pattern.compile("(?m)(?:^\\| |, )`([^` ]+)`(?=, `| \\|)");

    @Test
    @Timeout(value = 10, unit = TimeUnit.MINUTES)
    void failsOnlyTheRequiredTestsThatTheManualExplains() throws Exception {
        List<String[]> required = run().lines()
                .map(line -> line.split(" ", 4))
                .filter(words -> words[0].equals("required"))
                .toList();
        List<String> failed = required.stream()
                .filter(words -> !words[1].equals("pass"))
                .map(words -> words[2])
                .toList();
        System.out.printf("%d of %d required tests pass%n", required.size() - failed.size(), required.size());

        String manual = Files.readString(Launcher.HOME.resolve("docs/cache.md"));
        List<String> explained = TEST_ID.matcher(manual.substring(manual.indexOf("## Conformance")))
                .results()
                .map(match -> match.group(1))
                .toList();
        assertThat(failed).containsExactlyInAnyOrderElementsOf(explained).hasSizeLessThan(required.size() / 10 + 1);
    }

    private static String run() throws Exception {
        Path folder = Files.createDirectories(Path.of(System.getProperty("d2o.build"), "cache-conformance"));
        Programs.run("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", "" + folder, SUITE)
                .orFail();
        Path driver = folder.resolve("conformance.mjs");
        Files.copy(
                Launcher.HOME.resolve("test/resources/cache/conformance.mjs"),
                driver,
                StandardCopyOption.REPLACE_EXISTING);
        int port = Programs.freePort();
        try (var server = TestServer.withPaths(
                        "/: {proxy.reverse.url: \"http://127.0.0.1:%d/\", cache: ON}".formatted(port));
                var suite = Programs.start(
                        new ProcessBuilder("node", "" + driver, "" + port, server.url(Protocol.HTTP1, ""))
                                .directory(folder.toFile()))) {
            String results = suite.awaitResult(Duration.ofMinutes(8)).orFail();
            Files.writeString(folder.resolve("results.txt"), results);
            return results;
        }
    }
}
