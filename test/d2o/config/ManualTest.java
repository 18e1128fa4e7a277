package d2o.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import d2o.config.yaml.SourceText;
import d2o.config.yaml.YamlReader;
import d2o.core.settings.Setting;
import d2o.http.Authority;
import d2o.os.Installation;
import d2o.server.Features;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ManualTest {
    static Stream<Named<Directive>> directives() {
        return Features.ALL.stream()
                .flatMap(feature -> feature.directives().stream())
                .map(directive -> Named.of(directive.name(), directive));
    }

    @ParameterizedTest
    @MethodSource("directives")
    void everyDirectiveIsDocumentedAndItsExampleLoads(Directive directive) {
        assertThat(directive.doc()).isNotBlank();
        if (directive.example().isEmpty()) {
            assertThat(directive.doc())
                    .as("only what has no effect needs no example")
                    .matches("(Accepted and ignored|Refused): .*");
            return;
        }
        Node example = new YamlReader((_, _) -> {}).read(new SourceText("example", directive.example(), null));
        assertThat(example.entries())
                .anyMatch(entry -> directive.names().contains(entry.key().text()));
        Scope scope = scopeAt(directive.levels().iterator().next());
        assertThatCode(() -> scope.apply(example.entries())).doesNotThrowAnyException();
    }

    @Test
    void noNameIsDeclaredTwice() {
        assertThat(directives().flatMap(directive -> directive.getPayload().names().stream()))
                .doesNotHaveDuplicates();
    }

    @Test
    void anEntryShowsAllThatIsDeclared() {
        Directive directive = Directive.named("colour")
                .alias("color")
                .at(Level.HOST, Level.PATH)
                .doc("Sets it.")
                .example("colour: red")
                .sets(Setting.withDefault(""), Node::text);
        assertThat(DirectiveReference.of(List.of(Feature.of("Paint, HTTP/2", directive), Feature.of("Empty"))))
                .endsWith("""
                - [Paint, HTTP/2](#paint-http2)

                ## Paint, HTTP/2

                ### `colour`

                Sets it.

                Levels: host, path. Also spelt `color`.

                ```yaml
                colour: red
                ```
                """);
    }

    @Test
    void theCommittedPageIsCurrent() throws IOException {
        Path page = Installation.home().resolve("docs/directives.md");
        if (System.getProperty("d2o.writeManual") != null) Files.writeString(page, DirectiveReference.of(Features.ALL));
        assertThat(page)
                .withFailMessage("%s is stale; run: mvn test -Dtest=ManualTest -Dd2o.writeManual", page)
                .hasContent(DirectiveReference.of(Features.ALL));
    }

    private static Scope scopeAt(Level level) {
        return switch (level) {
            case GLOBAL -> new Scope(Features.ALL);
            case HOST -> scopeAt(Level.GLOBAL).host(new Authority("example.com", -1));
            case PATH -> scopeAt(Level.HOST).path("/");
            case EXTENSION -> scopeAt(Level.PATH).extension();
        };
    }
}
