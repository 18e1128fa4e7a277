package d2o;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Follows docs/tutorial.md as a reader would: saves its files, types its commands, and compares what they print. */
class TutorialTest {
    private static final Pattern CODE_BLOCK =
            Pattern.compile("(?m)^(?<lead>(?:.*:\n\n)?)```(?<language>\\w+)\n(?<text>(?s:.*?))^```$");
    private static final Pattern FILE_INSTRUCTION =
            Pattern.compile("(?<action>Save this as|Add this to the end of) `(?<name>[^`]+)`:");
    private static final Pattern COMMAND = Pattern.compile("(?m)^\\$ (?<line>.*)\n(?<output>(?:(?!\\$ ).*\n)*)");
    private static final String ELLIPSIS = "...";

    private final Scratch folder = Scratch.create();
    private final List<Programs.Running> background = new ArrayList<>();
    private long commandsTyped;

    @AfterEach
    void stop() {
        background.forEach(Programs.Running::close);
        folder.close();
    }

    @Test
    void everyCommandPrintsWhatThePageShows() throws IOException {
        String page = Files.readString(Launcher.HOME.resolve("docs/tutorial.md"))
                .replace("8080", Integer.toString(Programs.freePort()));

        for (MatchResult block : CODE_BLOCK.matcher(page).results().toList()) {
            switch (block.group("language")) {
                // The page's only such block sets the path and the folder, which shell() does here.
                case "sh" -> assertThat(block.group("text")).startsWith("export PATH=");
                case "console" ->
                    COMMAND.matcher(block.group("text"))
                            .results()
                            .forEach(command -> type(command.group("line"), command.group("output")));
                default -> save(block.group("lead").strip(), block.group("text"));
            }
        }

        assertThat(commandsTyped)
                .isPositive()
                .isEqualTo(page.lines().filter(line -> line.startsWith("$ ")).count());
    }

    private void save(String lead, String text) throws IOException {
        Matcher instruction = FILE_INSTRUCTION.matcher(lead);
        assertThat(instruction.matches())
                .as("the page says where this goes:%n%s", text)
                .isTrue();
        Path file = folder.resolve(instruction.group("name"));
        Files.writeString(file, instruction.group("action").startsWith("Add") ? Files.readString(file) + text : text);
    }

    private void type(String line, String shown) {
        commandsTyped++;
        if (line.endsWith(" &")) {
            Programs.Running server = Programs.start(shell("exec " + line.substring(0, line.length() - 2)));
            background.add(server);
            server.awaitOutput(shown.replace(ELLIPSIS, "").strip());
            return;
        }
        String printed = Programs.run(shell(line)).orFail().replace("\r\n", "\n");
        assertThat(printed).as("the output of `%s`", line).matches(patternOf(shown));
    }

    /** An ellipsis stands for any text, and on a line of its own for any number of lines. */
    private static Pattern patternOf(String shown) {
        return Pattern.compile(
                Stream.of(shown.split("(?m)^\\.{3}\n|\\.{3}", -1))
                        .map(Pattern::quote)
                        .collect(joining(".*")),
                Pattern.DOTALL);
    }

    private ProcessBuilder shell(String line) {
        // curl shows a progress meter when its output is not a terminal.
        String script = "curl() { command curl --no-progress-meter \"$@\"; }; " + line;
        ProcessBuilder shell = Launcher.command().command("bash", "-c", script);
        shell.environment().merge("PATH", Launcher.HOME.resolve("bin") + ":", (path, bin) -> bin + path);
        return shell.directory(folder.path().toFile()).redirectErrorStream(true);
    }
}
