package d2o.cli;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Curl;
import d2o.testing.GreetingGem;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.Scratch;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** {@code d2o gem}, {@code bundle}, {@code ruby}, {@code irb} and {@code rackup}, on one set of installed gems. */
class RubyCommandsTest {
    private static final Scratch FOLDER = Scratch.create();
    private static final String ANSWER =
            "require 'greeting'; require 'base64'; app = ->(_) { [200, {}, [GREETING, ' ', Base64.strict_encode64('a')]] }";

    private final int port = Programs.freePort();

    @BeforeAll
    static void installTwoVersions() {
        Path older = GreetingGem.build(FOLDER, "1.0");
        Path newer = GreetingGem.build(FOLDER, "2.0");
        assertThat(Programs.run(d2o(".", "gem", "install", "--local", "" + older, "" + newer))
                        .orFail())
                .contains("2 gems installed");
    }

    @AfterAll
    static void remove() {
        FOLDER.close();
    }

    @Test
    void bothDirectivesFindWhatGemHasInstalled() {
        assertThat(serveBothDirectives("plain")).isEqualTo("hello from 2.0 YQ==, hello from 2.0 YQ==");
    }

    @Test
    void aGemfileBesideTheConfigAppliesToBothAndHidesNoneOfJRubysGems() {
        FOLDER.write("bundled/Gemfile", "gem 'greeting', '1.0'");
        assertThat(Programs.run(d2o("bundled", "bundle", "exec", "greet")).orFail())
                .endsWith("hello from 1.0 on jruby\n");
        assertThat(serveBothDirectives("bundled")).isEqualTo("hello from 1.0 YQ==, hello from 1.0 YQ==");
    }

    @Test
    void specsHaveTheGemsOfTheGemfileInTheCurrentFolder() {
        FOLDER.write("tested/Gemfile", "gem 'greeting', '1.0'");
        FOLDER.write("tested/handler.rb", "\uFEFF" + ANSWER);
        FOLDER.write("tested/spec/handler_spec.rb", """
                describe("a handler") { it("greets") { puts request(load_handler("handler.rb")).body } }
                """);
        assertThat(Programs.run(d2o("tested", "spec")).orFail()).contains("hello from 1.0 YQ==");
    }

    @Test
    void rubyGetsItsArgumentsAsTypedAndFindsJRubysGemsOutsideGemPath() {
        ProcessBuilder command = d2o(".", "ruby", "-rbase64", "-e", "p ARGV, Base64; exit 3", "--", "-h", "@a b");
        command.environment().put("GEM_HOME", "" + FOLDER.resolve("none"));
        command.environment().put("GEM_PATH", "" + FOLDER.resolve("none"));
        assertThat(Programs.run(command)).isEqualTo(new Programs.Result(3, "[\"-h\", \"@a b\"]\nBase64\n", ""));
    }

    @Test
    void theConsoleHasTheApiOfHandlers() {
        try (var backend = MockBackend.answering("HTTP/1.1 200 OK\r\ncontent-length: 7\r\n\r\nfetched")) {
            Path lines = FOLDER.write("lines.rb", """
                    text = http_request("%s").join[2].join; nil
                    raise "a slip"
                    H2O::Store.set("key", text); H2O::Store.get("key").upcase
                    request(load_handler { acl { deny { path == "/secret" } } }, "/secret").status + 1000
                    require "htpasswd.rb"; Htpasswd.name.reverse
                    """.formatted(backend.url("/")));
            assertThat(Programs.run(d2o(".", "irb", "-f").redirectInput(lines.toFile()))
                            .orFail())
                    .containsSubsequence("a slip (RuntimeError)", "\"FETCHED\"", "1403", "dwssaptH");
        }
    }

    @Test
    void rackupServesAnAppAndItsPublicFolder() {
        FOLDER.write("my \"app\"/config.ru", "run ->(env) { [200, {}, [env['REQUEST_METHOD'], env['PATH_INFO']]] }");
        FOLDER.write("my \"app\"/public/a.txt", "a file");
        FOLDER.write("my \"app\"/public/posts/b.txt", "another");
        try (var server = Programs.start(d2o(".", "rackup", "-p", "" + port, "my \"app\"/config.ru"))) {
            server.awaitOutput("listening on http://127.0.0.1:" + port);
            assertThat(get("/a.txt")).isEqualTo("a file");
            assertThat(get("/")).isEqualTo("GET/");
            assertThat(get("/posts")).isEqualTo("GET/posts");
            assertThat(get("/posts/", "--data", "a")).isEqualTo("POST/posts/");
            assertThat(get("/config.ru")).isEqualTo("GET/config.ru");
            server.signal("TERM");
            assertThat(server.awaitExit()).isZero();
        }
    }

    @Test
    void rackupNamesAMissingFile() {
        var result = Programs.run(d2o(".", "rackup", "missing.ru"));
        assertThat(result.exitCode()).isEqualTo(78);
        assertThat(result.stderr()).matches("d2o rackup: cannot read .*/missing.ru: No such file or directory\n");
    }

    /** The config is in {@code place}, and the scripts and the current folder are elsewhere. */
    private String serveBothDirectives(String place) {
        Path config = FOLDER.write(place + "/d2o.conf", """
                listen: {host: 127.0.0.1, port: %d}
                num-threads: 1
                hosts: {default: {paths: {/handler: {mruby.handler-file: "%s"}, /rack: {rack.app: "%s"}}}}
                """.formatted(
                port, FOLDER.write("app/handler.rb", ANSWER), FOLDER.write("app/config.ru", ANSWER + "; run app")));
        try (var server = Programs.start(d2o(".", "-c", "" + config))) {
            server.awaitOutput("is ready to serve requests");
            return get("/handler") + ", " + get("/rack");
        }
    }

    private String get(String path, String... arguments) {
        return Curl.get(HTTP1, "http://127.0.0.1:" + port + path, arguments).body();
    }

    /** The data folder keeps the test's gems away from the user's own. */
    private static ProcessBuilder d2o(String place, String... arguments) {
        ProcessBuilder command =
                Launcher.command(arguments).directory(FOLDER.resolve(place).toFile());
        command.environment().put("XDG_DATA_HOME", "" + FOLDER.resolve("data"));
        return command;
    }
}
