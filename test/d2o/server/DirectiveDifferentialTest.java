package d2o.server;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.config.Directive;
import d2o.config.Level;
import d2o.testing.Certificates;
import d2o.testing.H2o;
import d2o.testing.Launcher;
import d2o.testing.MockBackend;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Puts each declared directive that Debian's H2O knows at each level where H2O takes it, and compares the replies of
 * both servers. The value is the directive's own example, unless {@code differential/directives.txt} has another.
 */
class DirectiveDifferentialTest {
    private static final List<String> TARGETS =
            List.of("/a.txt", "/a.rb", "/a.svg", "/missing", "/", "/dir/", "/a.php/b?q", "/proxy/a?q");

    private static final String CONFIG = """
            listen: {host: 127.0.0.1, port: OWN}
            server-name: same
            num-threads: 1
            setenv: {RACK_ENV: test}
            #GLOBAL
            hosts:
              default:
                #HOST
                paths:
                  /proxy:
                    #PATH
                    proxy.reverse.url: http://BACKEND/base/
                  /a.php:
                    #PATH
                    file.file: ROOT/a.php
                    file.custom-handler:
                      extension: .php
                      #EXTENSION
                      fastcgi.connect: PHP
                  /:
                    #PATH
                    file.dir: ROOT
            """;

    private record Row(String value, String differing, String topic) {}

    @AutoClose
    private static final Scratch ROOT = Scratch.create();

    /** Answers with the request's head, in an order and with numbers that do not depend on the run. */
    @AutoClose
    private static final MockBackend BACKEND = MockBackend.start(connection -> {
        List<String> head = connection
                .readHead()
                .lines()
                .filter(line -> !line.startsWith("connection:"))
                .map(line -> line.startsWith("PROXY") ? line.replaceAll(" \\d+ \\d+$", "") : line)
                .sorted()
                .toList();
        connection.send("HTTP/1.0 200 OK\r\nx-powered-by: mock\r\ncontent-type: text/plain\r\n\r\n" + head);
    });

    private static final int H2O_PORT = Programs.freePort();
    private static final int SPARE_PORT = Programs.freePort();
    private static final int PHP_PORT = Programs.freePort();

    @AutoClose
    private static final Programs.Running PHP = Programs.start(
            "env", "PHP_FCGI_CHILDREN=4", "php-cgi", "-n", "-d", "cgi.force_redirect=0", "-b", "127.0.0.1:" + PHP_PORT);

    private static Map<String, Row> rows;

    @BeforeAll
    static void prepare() throws IOException {
        Files.createDirectory(ROOT.resolve("dir"));
        for (String name : List.of("a.txt", "a.rb", "a.svg", "index.html", "dir/a.txt"))
            ROOT.write(name, name.repeat(50));
        ROOT.write("app.rb", "Proc.new { [201, {}, ['file']] }");
        ROOT.write("a.php", """
                <?php foreach (["REQUEST_URI", "DOCUMENT_ROOT", "RACK_ENV"] as $key) echo $_SERVER[$key] ?? "-", " ";""");
        rows = Files.readAllLines(Launcher.HOME.resolve("test/resources/differential/directives.txt")).stream()
                .filter(line -> !line.startsWith("#"))
                .map(line ->
                        Arrays.stream(line.split("\\|", -1)).map(String::strip).toList())
                .collect(toMap(List::getFirst, cells -> new Row(cells.get(1), cells.get(2), cells.get(3))));
        Programs.awaitPort(PHP_PORT);
    }

    static Stream<Arguments> directivesOfH2o() {
        return Features.ALL.stream()
                .flatMap(feature -> feature.directives().stream())
                .flatMap(directive -> directive.names().stream()
                        .filter(name -> !H2o.objection(ROOT.write("known.conf", name + ": []"))
                                .contains("unknown command"))
                        .map(name -> Arguments.of(name, directive)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("directivesOfH2o")
    void hasTheSameEffectAtEachLevel(String name, Directive directive) {
        Row row = rows.getOrDefault(directive.name(), new Row("", "", ""));
        if (row.value().equals("-")) return;
        String yaml = row.value().isEmpty()
                ? example(directive).replace(directive.name() + ":", name + ":")
                : name + ": " + row.value().replace("; ", "\n");
        Set<String> differing = new TreeSet<>();
        StringBuilder evidence = new StringBuilder();
        int levels = 0;
        for (Level level : Level.values()) {
            String config = configWith(yaml, directive, level);
            try (var h2o = H2o.start(ROOT.write("h2o.conf", filledIn(config, H2O_PORT)))) {
                if (h2o.objection().contains("cannot be used at this level")) continue;
                levels++;
                if (directive.doc().startsWith("Refused")) {
                    assertThat(h2o.objection()).isNotEmpty();
                    assertThatThrownBy(() -> TestServer.withConfig(filledIn(config, 0)))
                            .isInstanceOf(ConfigError.class);
                    continue;
                }
                assertThat(h2o.objection()).as("%s at %s", yaml, level).isEmpty();
                try (var d2o = TestServer.withConfig(filledIn(config, 0))) {
                    for (String target : TARGETS) {
                        Map<String, String> theirs = ask(H2O_PORT, target);
                        Map<String, String> ours = ask(d2o.port(), target);
                        differing.addAll(H2o.differingParts(theirs, ours));
                        if (!theirs.equals(ours))
                            evidence.append("%n%s %s%nH2O: %s%nd2o: %s".formatted(level, target, theirs, ours));
                    }
                }
            }
        }
        assertThat(levels).isPositive();
        assertThat(String.join(" ", differing)).as("%s", evidence).isEqualTo(row.differing());
        if (!differing.isEmpty()) H2o.assertThatTheManualLists(row.topic());
    }

    private static String example(Directive directive) {
        assertThat(directive.example())
                .as("an example that names a file or a peer needs a value in directives.txt")
                .doesNotContainPattern("/(var|run|etc|dev)/|://|port:|connect:");
        return directive.example();
    }

    /** A handler takes the place of those that are there. */
    private static String configWith(String yaml, Directive directive, Level level) {
        String config = CONFIG;
        if (directive.phase() == Directive.Phase.CONTENT) {
            config = config.replaceAll(
                    "(#" + level + "\\n) +(proxy.reverse.url|file.file|file.dir|fastcgi.connect):.*\\n", "$1");
        }
        return config.lines()
                .map(line -> line.endsWith("#" + level) ? yaml.indent(line.indexOf('#')) : line + "\n")
                .reduce("", String::concat);
    }

    private static String filledIn(String config, int port) {
        return config.replaceAll("\\bOWN\\b", "" + port)
                .replace("SPARE", "" + (port == 0 ? 0 : SPARE_PORT))
                .replace("BACKEND", "127.0.0.1:" + BACKEND.port())
                .replaceAll("\\bPHP\\b", "" + PHP_PORT)
                .replaceAll("\\bME\\b", System.getProperty("user.name"))
                .replaceAll("\\bCA\\b", Certificates.localhost().ca().toString())
                .replace("ROOT", ROOT.path().toString());
    }

    private static Map<String, String> ask(int port, String target) {
        try (var client = RawConnection.to(port)) {
            client.send("GET " + target + " HTTP/1.1\r\nhost: site.test\r\naccept-encoding: gzip\r\nvary: a\r\n"
                    + "cache-control: max-age=0\r\nx-powered-by: client\r\nconnection: close\r\n\r\n");
            return H2o.parts(client.readReply());
        }
    }
}
