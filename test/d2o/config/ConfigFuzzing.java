package d2o.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.yaml.ConfigFile;
import d2o.http.Octets;
import d2o.server.Features;
import d2o.testing.FuzzTarget;
import d2o.testing.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A config is read, or refused with a message that has its place. None is ever started. */
public final class ConfigFuzzing implements FuzzTarget {
    private static final String SITE = "listen: 8080\nhosts: {a: {paths: {/: {%s}}}}\n";

    @Override
    public List<String> seeds() {
        try (var files = Unchecked.get(() -> Files.walk(Path.of(System.getProperty("d2o.home"), "conf")))) {
            Stream<String> examples = files.filter(file -> file.toString().endsWith(".conf"))
                    .map(file -> Unchecked.get(() -> Files.readString(file, ISO_8859_1)));
            Stream<String> eachDirective = Features.ALL.stream()
                    .flatMap(feature -> feature.directives().stream())
                    .flatMap(directive -> Stream.of(
                            directive.name() + ": 1\n" + SITE.formatted("file.dir: ."),
                            SITE.formatted(directive.name() + ": {a: [ON]}")));
            return Stream.concat(examples, eachDirective).toList();
        }
    }

    @Override
    public void check(String input) {
        // It would read whatever file the input names.
        if (input.contains("!file")) return;
        try {
            ConfigFile.parse("t.conf", Octets.toText(input), Features.ALL);
        } catch (ConfigError refusal) {
            assertThat(refusal.report()).startsWith("t.conf:");
        }
    }
}
