package d2o.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import d2o.testing.Await;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Programs.Result;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The real scripts around a JVM that hangs or fails on request. {@link PackageTest} makes and uses a real cache. */
class AotCacheTest {
    private static final String USES_CACHE = "-XX:AOTCache=";
    private static final String JAVA = """
            #!/bin/sh
            case "$*" in
              *AOTMode=record*)
                echo "$* $(env | xargs)" >> "$0.trainings"
                echo $$ > "$0.pid"
                if [ -e "$0.hangs" ]; then exec sleep 600; fi
                if [ -e "$0.fails" ]; then echo "out of luck"; exit 1; fi ;;
              *AOTMode=create*) echo classes > cache ;;
              *serve) echo "$* serving"; exec sleep 600 ;;
              *) echo "$*" ;;
            esac
            """;

    @AutoClose
    private final Scratch folder = Scratch.create();

    private final Path caches = folder.resolve("my caches");

    @BeforeEach
    void install() throws IOException {
        Programs.run("cp", "-R", Launcher.HOME + "/bin", folder.path().toString())
                .orFail();
        folder.write("jars/order", "d2o.jar\n");
        folder.write("jars/d2o.jar", "");
        folder.write("jdk/release", "JAVA_VERSION=\"25\"");
        folder.write("jdk/lib/modules", "");
        chmod(folder.write("jdk/bin/java", JAVA), "rwxr-xr-x");
        // On a busy machine, a process that yields to all others gets nowhere.
        chmod(folder.write("tools/nice", "#!/bin/sh\nshift 2\nexec \"$@\"\n"), "rwxr-xr-x");
    }

    @Test
    void serversThatStartTogetherMakeOneCacheForTheNextStart() throws IOException {
        try (var one = Programs.start(command("d2o", "serve"));
                var other = Programs.start(command("d2o", "serve"))) {
            one.awaitOutput("serving");
            other.awaitOutput("serving");
            Await.until("the cache alone", () -> String.join(" ", cached()).matches("\\d+\\.aot"));
            assertThat(ProcessHandle.of(one.pid()).orElseThrow().children()).isEmpty();
        }
        assertThat(trainings()).hasSize(1);
        assertThat(flags()).contains(USES_CACHE + caches.toRealPath());
    }

    @Test
    void aKilledServerLeavesNoProcessAndNoFile() throws IOException {
        folder.write("jdk/bin/java.hangs", "");
        try (var server = Programs.start(command("d2o", "serve"))) {
            Path pid = folder.resolve("jdk/bin/java.pid");
            Await.until("the training run", () -> Files.exists(pid) && Files.size(pid) > 0);
            ProcessHandle training = ProcessHandle.of(
                            Long.parseLong(Files.readString(pid).strip()))
                    .orElseThrow();
            server.signal("KILL");
            Await.until("the end of it", () -> !training.isAlive() && cached().isEmpty());
        }
    }

    @Test
    void clearsUpAfterAMakerThatWasKilled() throws IOException {
        Files.createDirectories(caches.resolve("aot-work.1"));
        chmod(caches, "rwx------");
        String gone = Programs.run("sh", "-c", "printf $$").orFail();
        Files.createSymbolicLink(caches.resolve("aot-lock"), Path.of(gone));
        Path cache = make();
        assertThat(cached()).containsExactly(cache.getFileName().toString());
    }

    @Test
    void aFailureIsExplainedAndTheServerRunsWithout() throws IOException {
        Path fault = folder.write("jdk/bin/java.fails", "");
        Result result = Programs.run(command("aot-cache"));
        assertThat(result.exitCode()).isOne();
        Path log = caches.toRealPath().resolve(cached().getFirst());
        assertThat(result.stderr()).isEqualTo("d2o: could not make the cache; see " + log + "\n");
        assertThat(log).hasContent("out of luck");
        assertThat(flags()).doesNotContain(USES_CACHE);

        Files.delete(fault);
        assertThat(make()).exists();
        assertThat(log).doesNotExist();
    }

    @Test
    void makesAnotherWhenAJarOrTheJdkChangesAndKeepsFour() throws IOException {
        make();
        for (String file : List.of("jars/d2o.jar", "jdk/lib/modules")) {
            for (long millis : new long[] {1000, 2000}) {
                Files.setLastModifiedTime(folder.resolve(file), FileTime.fromMillis(millis));
                Path cache = make();
                assertThat(flags()).contains(USES_CACHE + cache);
            }
        }
        assertThat(trainings()).hasSize(5);
        assertThat(cached()).hasSize(4);
    }

    @Test
    void theRehearsalGetsTheCollectorButNoAgentAndNoSecret() throws IOException {
        Path plain = make();
        ProcessBuilder tuned = command("aot-cache");
        tuned.environment().putAll(Map.of("JAVA_OPTS", "-javaagent:a.jar -XX:+UseZGC -Xms9g", "SECRET", "hush"));
        assertThat(Programs.run(tuned).orFail()).doesNotContain(plain.toString());
        assertThat(trainings().getLast()).contains("-XX:+UseZGC").doesNotContain("javaagent", "Xms", "hush");
    }

    @ParameterizedTest
    @CsvSource({"D2O_CACHE, off", "JAVA_OPTS, -Xshare:off", "JAVA_TOOL_OPTIONS, -XX:SharedArchiveFile=mine.jsa"})
    void canBeTurnedOff(String variable, String value) {
        make();
        ProcessBuilder command = command("d2o");
        command.environment().put(variable, value);
        assertThat(Programs.run(command).orFail()).doesNotContain(USES_CACHE);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "..", "../.."})
    void distrustsWhatOthersCanWrite(String fromTheCache) throws IOException {
        chmod(make().resolve(fromTheCache).normalize(), "rwxrwxrwx");
        assertThat(flags()).doesNotContain(USES_CACHE);
        assertThat(Programs.run(command("aot-cache")).stderr()).contains("only you and root can change");
    }

    @Test
    void rootNeitherUsesNorMakesAFolderInAnotherUsersHome() throws IOException {
        assumeTrue(System.getProperty("user.name").equals("root"));
        make();
        Files.setAttribute(caches, "unix:uid", 1);
        assertThat(flags()).doesNotContain(USES_CACHE);

        ProcessBuilder command = command("d2o");
        command.environment().put("D2O_CACHE", caches + "/inner");
        Programs.run(command).orFail();
        assertThat(caches.resolve("inner")).doesNotExist();
    }

    private ProcessBuilder command(String program, String... arguments) {
        var command = new ProcessBuilder(folder.resolve("bin/" + program).toString());
        command.command().addAll(List.of(arguments));
        command.environment().put("D2O_CACHE", caches.toString());
        command.environment().put("PATH", folder.resolve("tools") + ":" + System.getenv("PATH"));
        // Sets bash's clock past the server's head start.
        if (arguments.length > 0) command.environment().put("SECONDS", "60");
        return command;
    }

    private Path make() {
        return Path.of(Programs.run(command("aot-cache")).orFail().strip());
    }

    private String flags() {
        return Programs.run(command("d2o")).orFail();
    }

    private List<String> cached() {
        return List.of(caches.toFile().list());
    }

    private List<String> trainings() throws IOException {
        return Files.readAllLines(folder.resolve("jdk/bin/java.trainings"));
    }

    private static void chmod(Path path, String permissions) throws IOException {
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(permissions));
    }
}
