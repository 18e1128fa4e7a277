package d2o.cli;

import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Programs.Result;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the real scripts and the real pom in a checkout whose only sources are two tiny main classes. */
class LauncherTest {
    private static final String MAIN = "lib/d2o/cli/Main.java";
    private static final String BUILDING = "d2o: building";

    @AutoClose
    private final Scratch folder = Scratch.create();

    private final Path checkout = folder.resolve("a checkout");

    @BeforeEach
    void checkOut() throws IOException {
        for (String file : List.of(
                "bin/d2o", "bin/launcher.bash", "bin/aot.bash", "bin/jvm.options", "pom.xml", ".mvn/jvm.config")) {
            Files.createDirectories(checkout.resolve(file).getParent());
            Files.copy(Launcher.HOME.resolve(file), checkout.resolve(file), COPY_ATTRIBUTES);
        }
        Files.createDirectories(checkout.resolve(MAIN).getParent());
        printing("\"first\"");
        folder.write(
                "a checkout/lib/d2o/ruby/runtime/JRubyPatches.java",
                "package d2o.ruby.runtime; class JRubyPatches { void main() {} }");
    }

    @Test
    void buildsWhatIsMissingOrStaleAndNothingElse() throws IOException {
        try (var one = Programs.start(d2o());
                var other = Programs.start(d2o())) {
            assertThat(one.awaitResult().orFail()).isEqualTo("first\n");
            assertThat(other.awaitResult().orFail()).isEqualTo("first\n");
            assertThat(one.stderr() + other.stderr()).contains(BUILDING);
        }
        assertThat(Programs.run(d2o())).isEqualTo(new Result(0, "first\n", ""));

        printing("\"second\"");
        Files.setLastModifiedTime(checkout.resolve(MAIN), FileTime.fromMillis(0));
        Result rebuilt = Programs.run(d2o());
        assertThat(rebuilt.orFail()).isEqualTo("second\n");
        assertThat(rebuilt.stderr()).startsWith(BUILDING);
        assertThat(checkout.resolve("target/classes"))
                .as("where tests run from")
                .doesNotExist();
    }

    @Test
    void showsWhyABuildFailed() throws IOException {
        printing("nonsense");
        Result result = Programs.run(d2o());
        assertThat(result.exitCode()).isOne();
        assertThat(result.stderr()).contains("Main.java", "nonsense").endsWith("d2o: the build failed\n");
        assertThat(checkout.resolve("target/launcher")).isEmptyDirectory();
    }

    @Test
    void worksThroughASymlinkAndPassesJavaOptions() throws IOException {
        Path link = Files.createSymbolicLink(folder.resolve("h2o"), Launcher.HOME.resolve("bin/d2o"));
        ProcessBuilder command = Launcher.command()
                .command(link.toString(), "-v")
                .directory(folder.path().toFile());
        command.environment().put("JAVA_OPTS", "-Dmine=*  -XshowSettings:properties");
        Result result = Programs.run(command);
        assertThat(result.orFail()).startsWith("d2o version");
        assertThat(result.stderr()).contains("mine = *\n", "d2o.home = " + Launcher.HOME.toRealPath() + "\n");
    }

    @Test
    void passesOverAnOldJdkAndARuntimeWithoutACompiler() throws IOException {
        jdk("old", "17.0.2");
        Files.delete(jdk("runtime", "25").resolve("bin/javac"));
        Path recent = jdk("recent", "26.0.1");
        String search = "JAVA_HOME=$PWD/old PATH=$PWD/runtime/bin:$PWD/old/bin:$PWD/recent/bin:$PATH";
        assertThat(shell(search + "; find_jdk; echo $JAVA_HOME").orFail()).isEqualTo(recent.toRealPath() + "\n");
    }

    @Test
    void saysInOneLineHowToGetAJdk() {
        Result result = shell("jdk_candidates() { :; }; PATH=; find_jdk");
        assertThat(result.exitCode()).isOne();
        assertThat(result.stderr())
                .contains("JDK 25 or later is needed", "JAVA_HOME")
                .hasLineCount(1);
    }

    @Test
    void asksCondaForAJdkWhenThereIsNone() throws IOException {
        jdk("download", "25.0.1");
        Result result = shell("""
                jdk_candidates() { :; }
                micromamba() { echo "$@"; mkdir -p "$conda_prefix/lib"; mv download "$conda_prefix/lib/jvm"; }
                find_jdk; echo $JAVA_HOME""");
        assertThat(result.orFail()).isEqualTo(folder.resolve("d2o/openjdk-25/lib/jvm") + "\n");
        assertThat(result.stderr()).contains("installing", "--channel conda-forge openjdk=25");
    }

    @Test
    void saysInOneLineThatMavenIsMissing() {
        Result result = shell("PATH=; build target");
        assertThat(result.exitCode()).isOne();
        assertThat(result.stderr()).contains("Maven is needed").hasLineCount(1);
    }

    @ParameterizedTest
    @CsvSource({
        "8g, 4, '', -XX:MaxNewSize=268435456",
        "8g, 1, '', -XX:MaxNewSize=134217728",
        "512m, 2, '', ''",
        "8g, 4, -Xmx256m, ''"
    })
    void limitsTheYoungGenerationOfALargeDefaultHeap(String memory, int cores, String options, String expected)
            throws IOException {
        Path java = jdk("machine", "25").resolve("bin/java");
        Files.deleteIfExists(java);
        Files.writeString(
                java,
                "#!/bin/sh\nexec %s/bin/java -XX:MaxRAM=%s -XX:ActiveProcessorCount=%d \"$@\""
                        .formatted(System.getProperty("java.home"), memory, cores));
        String script =
                "chmod +x machine/bin/java; JAVA_HOME=machine JAVA_OPTS=%s; jvm_flags=(); limit_young_generation; echo ${jvm_flags[*]}";
        assertThat(shell(script.formatted(options)).orFail()).isEqualTo(expected + "\n");
    }

    private void printing(String expression) throws IOException {
        Files.writeString(
                checkout.resolve(MAIN),
                "package d2o.cli; class Main { void main() { IO.println(" + expression + "); } }");
    }

    private ProcessBuilder d2o() {
        ProcessBuilder command =
                Launcher.command().command(checkout.resolve("bin/d2o").toString());
        command.environment().remove("D2O_BUILD");
        return command;
    }

    /** As much of a JDK as the search looks at. */
    private Path jdk(String name, String version) throws IOException {
        Path bin = Files.createDirectories(folder.resolve(name + "/bin"));
        assertThat(Files.createFile(bin.resolve("javac")).toFile().setExecutable(true))
                .isTrue();
        folder.write(name + "/release", "IMPLEMENTOR=\"a\"\nJAVA_VERSION=\"" + version + "\"\n");
        return bin.getParent();
    }

    /** Calls the launcher's functions directly, since a test cannot hide the machine's JDK or Maven from it. */
    private Result shell(String script) {
        var command = new ProcessBuilder("bash", "-c", "source \"$0\"\n" + script, checkout + "/bin/launcher.bash");
        command.environment().put("XDG_CACHE_HOME", folder.path().toString());
        return Programs.run(command.directory(folder.path().toFile()));
    }
}
