package d2o.core;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.config.CoreDirectives;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Node;
import d2o.config.StructureDirectives;
import d2o.config.yaml.ConfigFile;
import d2o.core.MemoryServer.Answer;
import d2o.core.response.InternalRedirects;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Response;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RoutingTest {
    private static final List<Feature> FEATURES = List.of(
            StructureDirectives.FEATURE,
            CoreDirectives.FEATURE,
            Feature.of(
                    "Test",
                    handler(
                            "say",
                            text -> exchange ->
                                    exchange.respond(Response.text(200, text.text() + exchange.pathBelowMount()))),
                    handler("pass", mark -> exchange -> {
                        exchange.carry(new Headers().add("via", mark.text()));
                        exchange.loop().execute(exchange::next);
                    }),
                    handler("goto", url -> exchange -> InternalRedirects.follow(exchange, url.text(), 302)),
                    handler(
                            "nest",
                            _ -> exchange -> new Subrequest(
                                            exchange,
                                            exchange.connection(),
                                            exchange.variables(),
                                            exchange.request().withBody(Body.EMPTY),
                                            exchange::respond)
                                    .reprocess()),
                    handler("raise", _ -> _ -> {
                        throw new IllegalStateException("secret");
                    })));

    private static MemoryServer server;

    private static Directive handler(String name, Function<Node, Handler> factory) {
        return Directive.named(name).handler((node, _) -> factory.apply(node));
    }

    private static MemoryServer serve(String yaml) {
        return new MemoryServer(ConfigFile.parse("t.conf", yaml, FEATURES));
    }

    @BeforeAll
    static void start() {
        server = serve("""
                max-reprocesses: 2
                hosts:
                  strict.test: {strict-match: ON, paths: {/: {say: strict}}}
                  first.test:
                    paths:
                      /: {say: root}
                      /a: {say: a}
                      /a/b/: {say: ab}
                      /é: {say: accent}
                      /chain: [{pass: 1}, {pass: 2}, {say: third}, {say: fourth}]
                      /declines: {pass: 1}
                      /raises: {pass: 1, raise: x, say: never}
                      /inside: {setenv: {FROM: inside}, pass: 1, goto: /a/x}
                      /across: {goto: "http://exact.a.test/y"}
                      /circle: {goto: /circle}
                      /nested: {nest: x}
                  "*.test": {paths: {/: {say: star}}}
                  "*.a.test": {paths: {/: {say: longer}}}
                  Exact.A.Test: {paths: {/: {say: exact}}}
                  "exact.a.test:8080": {paths: {/: {say: port}}}
                  "[::1]:8080": {paths: {/: {say: six}}}
                """);
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            http,  EXACT.a.test,      exact
            http,  exact.a.test:80,   exact
            https, exact.a.test:443,  exact
            http,  exact.a.test:8080, port
            http,  exact.a.test:443,  root
            http,  x.y.a.test,        longer
            http,  a.test,            star
            http,  .test,             root
            http,  test,              root
            http,  [::1]:8080,        six
            http,  strict.test,       strict
            http,  unknown.example,   root
            http,  '',                root
            """)
    void choosesTheHost(String scheme, String authority, String host) {
        assertThat(server.get(scheme, authority, "/").body()).isEqualTo(host + "/");
    }

    @Test
    void withOnlyStrictHostsAStrangerGets404() {
        try (var strict = serve("hosts: {a: {strict-match: ON, paths: {/: {say: a}}}}")) {
            assertThat(strict.get("http", "a", "/").status()).isEqualTo(200);
            assertThat(strict.get("http", "b", "/").status()).isEqualTo(404);
        }
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            /a,            a
            /a/,           a/
            /a?x=/b/,      a
            /ab,           root/ab
            /A,            root/A
            /a/b,          a/b
            /a/b/c,        ab/c
            /%61%2Fb%2fc,  ab/c
            /x/../a/./c,   a/c
            /../../a,      a
            /a/%2e%2e/c,   root/c
            //a//c,        a//c
            /a//b/c,       ab/c
            //c,           root//c
            /%C3%A9,       accent
            """)
    void choosesTheLongestPathAfterNormalising(String target, String answer) {
        assertThat(server.get(target).body()).isEqualTo(answer);
    }

    @Test
    void handlersRunInOrderUntilOneAnswers() {
        Answer answer = server.get("/chain");
        assertThat(answer.body()).isEqualTo("third");
        assertThat(answer.headers().getAll("via")).containsExactly("1", "2");
    }

    @Test
    void whenAllDeclineNoShorterPathIsTried() {
        Answer answer = server.get("/declines");
        assertThat(answer.status()).isEqualTo(404);
        assertThat(answer.headers().getAll("via")).containsExactly("1");
    }

    @Test
    void aHandlerThatThrowsTellsTheLogButNotTheClient() {
        Answer answer = server.get("/raises");
        assertThat(answer.status()).isEqualTo(500);
        assertThat(answer.body()).isEqualTo("Internal Server Error");
        assertThat(answer.exchange().outcome().errors())
                .singleElement()
                .asString()
                .contains("secret");
    }

    @Test
    void anInternalRedirectKeepsVariablesAndHeaders() {
        Answer answer = server.get("/inside");
        assertThat(answer.body()).isEqualTo("a/x");
        assertThat(answer.headers().getAll("via")).hasSize(1);
        assertThat(answer.exchange().variables()).containsEntry("FROM", "inside");
        assertThat(server.get("/across").body()).isEqualTo("exact/y");
    }

    @Test
    void circlesEndAtTheirLimits() {
        assertThat(server.get("/circle"))
                .extracting(Answer::status, Answer::body)
                .containsExactly(502, "too many internal delegations");
        assertThat(server.get("/nested"))
                .extracting(Answer::status, Answer::body)
                .containsExactly(502, "too many internal reprocesses");
    }
}
