package d2o.config;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.yaml.ConfigFile;
import d2o.os.Installation;
import d2o.server.Features;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class H2oDirectivesTest {
    @Test
    void everyDirectiveOfH2oIsKnownAtAllItsLevels() throws IOException {
        Map<String, String> ours = new HashMap<>();
        Features.ALL.stream().flatMap(feature -> feature.directives().stream()).forEach(directive -> {
            String initials = directive.levels().stream()
                    .map(level -> level.name().substring(0, 1))
                    .collect(joining());
            directive.names().forEach(name -> ours.put(name, initials));
        });
        List<String> missing =
                Files.readAllLines(Installation.home().resolve("test/resources/config/h2o-directives.txt")).stream()
                        .filter(line -> !line.startsWith("#"))
                        .filter(line -> {
                            String[] nameAndLevels = line.split(" ");
                            String levels = ours.getOrDefault(nameAndLevels[0], "");
                            return nameAndLevels[1].chars().anyMatch(level -> levels.indexOf(level) < 0);
                        })
                        .toList();
        assertThat(missing).isEmpty();
    }

    @Test
    void noneIsDeclaredTwice() {
        assertThat(Features.ALL.stream()
                        .flatMap(feature -> feature.directives().stream())
                        .flatMap(directive -> directive.names().stream()))
                .doesNotHaveDuplicates();
    }

    @Test
    void oneThatMeansNothingHereGivesANotice() {
        assertThat(ConfigFile.parse("t.conf", "num-name-resolution-threads: 1\nhosts: {a: {paths: {}}}", Features.ALL)
                        .notices())
                .containsExactly(
                        "t.conf:1: num-name-resolution-threads is ignored: the server sizes its helper pools itself");
    }

    @Test
    void oneThatTheConfigCannotDoWithoutIsAnError() {
        assertThatThrownBy(() ->
                        ConfigFile.parse("t.conf", "hosts: {a: {paths: {/: {proxy.connect-udp: []}}}}", Features.ALL))
                .hasMessageStartingWith("t.conf:1:44: proxy.connect-udp: CONNECT-UDP is not supported\n");
    }
}
