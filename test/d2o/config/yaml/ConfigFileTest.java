package d2o.config.yaml;

import static d2o.core.CoreSettings.EMIT_REQUEST_ERRORS;
import static d2o.core.CoreSettings.LIMIT_REQUEST_BODY;
import static d2o.core.CoreSettings.MAX_DELEGATIONS;
import static d2o.core.CoreSettings.MAX_REPROCESSES;
import static d2o.core.CoreSettings.SEND_INFORMATIONAL;
import static d2o.core.CoreSettings.SEND_SERVER_NAME;
import static d2o.core.CoreSettings.SERVER_NAME;
import static d2o.core.CoreSettings.STRICT_MATCH;
import static d2o.core.CoreSettings.TEMP_BUFFER_PATH;
import static d2o.core.CoreSettings.TEMP_BUFFER_THRESHOLD;
import static d2o.core.CoreSettings.VARIABLES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import d2o.config.CoreDirectives;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.config.StructureDirectives;
import d2o.core.CoreSettings.Informational;
import d2o.core.CoreSettings.ServerHeader;
import d2o.core.Exchange;
import d2o.core.Handler;
import d2o.core.Route;
import d2o.core.Site;
import d2o.core.settings.Setting;
import d2o.core.settings.Settings;
import d2o.http.Octets;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class ConfigFileTest {
    private static final Setting<String> COLOUR = Setting.withDefault("none");
    private static final Setting<List<String>> TAGS = Setting.withDefault(List.of());

    /** Remembers the colour that was in force when it was made. */
    private record Paint(String name, String colour) implements Handler {
        @Override
        public void handle(Exchange exchange) {
            exchange.next();
        }
    }

    private static final List<Feature> FEATURES = List.of(
            StructureDirectives.FEATURE,
            CoreDirectives.FEATURE,
            Feature.of(
                    "Test",
                    Directive.named("colour").alias("color").sets(COLOUR, Node::text),
                    Directive.named("tag")
                            .does(Directive.Phase.SETTINGS, (node, scope) -> scope.append(TAGS, node.text())),
                    Directive.named("paint").handler((node, scope) -> new Paint(node.text(), scope.get(COLOUR))),
                    Directive.named("old").ignored("it is old")));

    @Test
    void aSettingCoversItsWholeMappingAndInnerLevelsOverrideIt() {
        Site site = parse("""
                hosts:
                  a:
                    paths:
                      /inherits: {paint: x}
                      /overrides: {paint: x, color: blue}
                colour: red
                """).build();
        assertThat(route(site, "/inherits").handlers()).containsExactly(new Paint("x", "red"));
        assertThat(route(site, "/overrides").handlers()).containsExactly(new Paint("x", "blue"));
    }

    @Test
    void listsAccumulateOuterFirstAndStayOutOfTheirNeighbours() {
        Site site = parse("{hosts: {a: {paths: {/a: {tag: 3, tag: 4}, /b: {}}, tag: 2}}, tag: 1}")
                .build();
        assertThat(route(site, "/a").settings().get(TAGS)).containsExactly("1", "2", "3", "4");
        assertThat(route(site, "/b").settings().get(TAGS)).containsExactly("1", "2");
    }

    @Test
    void aListOfMappingsIsOneMapping() {
        assertThat(path("[{paint: x}, {colour: red, paint: y}]").handlers())
                .containsExactly(new Paint("x", "red"), new Paint("y", "red"));
    }

    @Test
    void anExplicitSettingBeatsAMergedOneOnEitherSide() {
        assertThat(path("{<<: {colour: red}, colour: blue}").settings().get(COLOUR))
                .isEqualTo("blue");
        assertThat(path("{colour: blue, <<: {colour: red}}").settings().get(COLOUR))
                .isEqualTo("blue");
    }

    @Test
    void aMergedHandlerFollowsOneThatIsWrittenBeforeIt() {
        assertThat(path("{paint: guard, <<: {paint: app}}").handlers())
                .containsExactly(new Paint("guard", "none"), new Paint("app", "none"));
    }

    @Test
    void mergesAHostThatHoldsFurtherAnchors() {
        Site site = parse("""
                stash: &red {colour: red}
                hosts:
                  a: &base
                    <<: *red
                    paths:
                      /: &root {paint: x}
                      /more: *root
                  b:
                    <<: *base
                    colour: blue
                """).build();
        assertThat(site.hosts().get(0).route("/more").handlers()).containsExactly(new Paint("x", "red"));
        assertThat(site.hosts().get(1).route("/more").handlers()).containsExactly(new Paint("x", "blue"));
    }

    @Test
    void unsetenvRunsBeforeTheSetenvOfItsLevel() {
        Site site = parse("""
                setenv: {A: 1, B: 1, C: é}
                hosts: {a: {paths: {/: {setenv: {B: 2}, unsetenv: [A, B]}}}}
                """).build();
        assertThat(route(site, "/").settings().get(VARIABLES))
                .containsExactly(entry("C", Octets.of("é")), entry("B", "2"));
        assertThat(site.settings().get(VARIABLES)).containsOnlyKeys("A", "B", "C");
    }

    @Test
    void readsEveryCoreSetting() {
        Site site = parse("""
                server-name: shop
                send-server-name: Preserve
                send-informational: ALL
                limit-request-body: 5000000000
                max-delegations: 1
                max-reprocesses: 2
                temp-buffer-path: /
                temp-buffer-threshold: OFF
                error-log.emit-request-errors: no
                hosts: {a: {strict-match: true, paths: {}}}
                """).build();
        Settings settings = site.hosts().getFirst().settings();
        assertThat(settings.get(SERVER_NAME)).isEqualTo("shop");
        assertThat(settings.get(SEND_SERVER_NAME)).isEqualTo(ServerHeader.PRESERVE);
        assertThat(settings.get(SEND_INFORMATIONAL)).isEqualTo(Informational.ALL);
        assertThat(settings.get(LIMIT_REQUEST_BODY)).isEqualTo(5_000_000_000L);
        assertThat(settings.get(MAX_DELEGATIONS)).isEqualTo(1);
        assertThat(settings.get(MAX_REPROCESSES)).isEqualTo(2);
        assertThat(settings.get(TEMP_BUFFER_PATH)).isEqualTo(Path.of("/"));
        assertThat(settings.get(TEMP_BUFFER_THRESHOLD)).isEqualTo(Long.MAX_VALUE);
        assertThat(settings.get(EMIT_REQUEST_ERRORS)).isFalse();
        assertThat(settings.get(STRICT_MATCH)).isTrue();
    }

    @Test
    void givesOneNoticeForEachThingThatHasNoEffect() {
        Scope global = parse("""
                old: 1
                hosts:
                  a:
                    old: 2
                    paths:
                      /: {paint: first}
                      /: {paint: second}
                      app: {}
                """);
        assertThat(global.notices())
                .containsExactly(
                        "t.conf:1: old is ignored: it is old",
                        "t.conf:7: the path \"/\" is defined twice; the first one counts",
                        "t.conf:8: the path \"app\" matches no request: it does not start with a slash");
        assertThat(route(global.build(), "/").handlers()).containsExactly(new Paint("first", "none"));
    }

    private static Scope parse(String yaml) {
        return ConfigFile.parse("t.conf", yaml, FEATURES);
    }

    private static Route path(String directives) {
        return route(parse("hosts: {a: {paths: {/: " + directives + "}}}").build(), "/");
    }

    private static Route route(Site site, String path) {
        return site.hosts().getFirst().route(path);
    }
}
