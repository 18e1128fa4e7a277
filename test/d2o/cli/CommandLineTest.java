package d2o.cli;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.os.Installation;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Programs.Result;
import d2o.testing.Scratch;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommandLineTest {
    private static final String CONFIG = """
            listen: {host: 127.0.0.1, port: %d}
            hosts:
              default:
                paths:
                  /:
                    %s: .
            """;

    @AutoClose
    private final Scratch folder = Scratch.create();

    @Test
    void printsItsVersionAndThatItRunsRuby() {
        assertThat(Launcher.run("-v").orFail().lines())
                .startsWith("d2o version " + Installation.VERSION)
                .contains("mruby: YES");
    }

    @Test
    void explainsEveryOption() {
        assertThat(Launcher.run("-h").orFail())
                .contains("--conf", "--mode", "--test", "--list-directives", "--version");
    }

    @Test
    void listsTheDirectives() {
        assertThat(Launcher.run("--list-directives").orFail().lines())
                .contains("file.dir", "hosts", "listen")
                .isSorted();
    }

    @Test
    void suggestsTheOptionThatWasMeant() {
        Result result = Launcher.run("--config", "a.conf");
        assertThat(result.exitCode()).isEqualTo(64);
        assertThat(result.stderr()).contains("--config", "Possible solutions: --conf");
    }

    @Test
    void namesTheModesThatExist() {
        Result result = Launcher.run("-m", "turbo");
        assertThat(result.exitCode()).isEqualTo(64);
        assertThat(result.stderr()).contains("turbo", "worker", "test");
    }

    @ParameterizedTest
    @ValueSource(strings = {"-t", "--mode=test"})
    void checksAConfigWhileItsPortIsInUse(String option) {
        try (var occupant = MockBackend.start(_ -> {})) {
            folder.write("a.conf", CONFIG.formatted(occupant.port(), "file.dir"));
            assertThat(runInFolder(option, "-c", "a.conf")).isEqualTo(new Result(0, "configuration OK\n", ""));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"-t", "-mworker"})
    void showsAConfigErrorAndNothingElse(String option) {
        folder.write("a.conf", CONFIG.formatted(0, "file.dri"));
        assertThat(runInFolder(option, "-c", "a.conf")).isEqualTo(new Result(78, "", """
                a.conf:6:9: unknown directive "file.dri"
                    6 |         file.dri: .
                      |         ^^^^^^^^ did you mean "file.dir"?
                """));
    }

    @Test
    void namesAMissingConfig() {
        Result result = runInFolder("-c", "absent.conf");
        assertThat(result.exitCode()).isEqualTo(78);
        assertThat(result.stderr()).contains("absent.conf").hasLineCount(1);
    }

    @Test
    void pointsAtABusyPort() {
        try (var occupant = MockBackend.start(_ -> {})) {
            folder.write("a.conf", CONFIG.formatted(occupant.port(), "file.dir"));
            Result result = runInFolder("-c", "a.conf");
            assertThat(result.exitCode()).isEqualTo(78);
            assertThat(result.stderr())
                    .startsWith("a.conf:1:")
                    .contains("in use")
                    .doesNotContain("Exception");
        }
    }

    @Test
    void readsAFileWithANonAsciiNameWithoutALocale() {
        folder.write("größe.conf", CONFIG.formatted(0, "file.dir"));
        ProcessBuilder command =
                Launcher.command("-t", "-c", folder.resolve("größe.conf").toString());
        command.environment().put("LC_ALL", "C");
        assertThat(Programs.run(command).orFail()).isEqualTo("configuration OK\n");
    }

    private Result runInFolder(String... arguments) {
        return Programs.run(Launcher.command(arguments).directory(folder.path().toFile()));
    }
}
