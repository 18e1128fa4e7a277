package d2o.log;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.H2o;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import d2o.testing.Unchecked;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Has Debian's H2O and d2o log the same requests, with each letter that H2O takes and each name in the manual. */
class LogDifferentialTest {
    private static final List<Protocol> PROTOCOLS = List.of(Protocol.HTTP1, Protocol.H2C, Protocol.H2);

    /** Specifiers whose values depend on the moment or the connection, so that only their form can agree. */
    private static final Pattern VARYING = Pattern.compile("%.*[tp]|.*(time|duration|connection-id)}x");

    /** Specifiers that differ, and the topic in the manual that says why. */
    private static final Map<String, String> LISTED = Map.of(
            "%{host}i", "`%{host}i`, `%{content-length}i`, `%{content-length}o`",
            "%{content-length}o", "`%{host}i`, `%{content-length}i`, `%{content-length}o`");

    @AutoClose
    private static final Scratch ROOT = Scratch.create();

    private static final List<String> SPECIFIERS = new ArrayList<>();

    @BeforeAll
    static void collectSpecifiers() throws IOException {
        ROOT.write("a b.txt", "text");
        IntStream.rangeClosed('A', 'z')
                .filter(Character::isLetter)
                .mapToObj(Character::toString)
                .flatMap(letter -> Stream.of("%" + letter, "%{remote}" + letter))
                .filter(LogDifferentialTest::isKnownToH2o)
                .forEach(SPECIFIERS::add);
        SPECIFIERS.addAll(
                List.of("%%", "%{local}p", "%{User-Agent}i", "%{cookie}i", "%{x-text}i", "%{etag}o", "%{set-cookie}o"));
        Stream.of("sec", "msec", "usec", "msec_frac", "usec_frac", "%Y-%m-%dT%T%z %a %b")
                .forEach(form -> SPECIFIERS.add("%{" + form + "}t"));
        SPECIFIERS.addAll(LISTED.keySet());
        Files.readAllLines(Launcher.HOME.resolve("docs/logs.md")).stream()
                .dropWhile(line -> !line.startsWith("| Kind of value"))
                .takeWhile(line -> !line.isEmpty())
                .flatMap(LogDifferentialTest::namesIn)
                .distinct()
                .forEach(name -> SPECIFIERS.add("%{" + name + "}x"));
        assertThat(SPECIFIERS).contains("%h", "%{remote}p", "%{duration}x", "%{ssl.cipher}x", "%{http2.stream-id}x");
    }

    @ParameterizedTest
    @ValueSource(strings = {"apache", "json"})
    void eachSpecifierHasTheSameValue(String escape) {
        Map<String, String> listed = new TreeMap<>(LISTED);
        if (escape.equals("json")) listed.put("%{x-text}i", "UTF-8 under `escape: json`");
        int port = Programs.freePort();
        int tlsPort = Programs.freePort();
        try (var _ = H2o.start(ROOT.write("h2o.conf", config(port, tlsPort, "h2o." + escape, escape)));
                var d2o = TestServer.withConfig(config(0, 0, "d2o." + escape, escape))) {
            for (Protocol protocol : PROTOCOLS) {
                if (protocol.isTls()) listed.put("%{ssl.session-id}x", "`%{ssl.session-id}x` on TLS 1.3");
                var theirs = logged(protocol, protocol.isTls() ? tlsPort : port, "h2o." + escape);
                var ours = logged(protocol, d2o.port(protocol), "d2o." + escape);
                // H2O 2.2 lacks the names that came with 2.3.
                theirs.entrySet()
                        .removeIf(entry ->
                                entry.getKey().endsWith("x") && entry.getValue().matches("-|null"));
                ours.keySet().retainAll(theirs.keySet());
                assertThat(H2o.differingParts(theirs, ours))
                        .as("%s%nH2O: %s%nd2o: %s", protocol, theirs, ours)
                        .containsExactlyInAnyOrderElementsOf(listed.keySet());
            }
        }
        listed.values().forEach(H2o::assertThatTheManualLists);
    }

    /** A row of the manual's table has whole names, and parts that start or end with a dot or a hyphen. */
    private static Stream<String> namesIn(String row) {
        List<String> words = Pattern.compile("`([a-z0-9.-]+)`")
                .matcher(row)
                .results()
                .map(word -> word.group(1))
                .toList();
        Stream<String> joined = words.stream()
                .flatMap(start -> words.stream()
                        .filter(end -> start.matches(".*[.-]") != end.matches("[.-].*"))
                        .map(start::concat));
        return Stream.concat(words.stream(), joined);
    }

    private static boolean isKnownToH2o(String specifier) {
        String config = "access-log: {path: %s, format: '%s'}".formatted(ROOT.resolve("unused"), specifier);
        return !H2o.objection(ROOT.write("known.conf", config)).contains("failed to compile");
    }

    private static String config(int port, int tlsPort, String log, String escape) {
        var files = Certificates.localhost();
        return """
                num-threads: 1
                listen: {host: 127.0.0.1, port: %d}
                listen:
                  host: 127.0.0.1
                  port: %d
                  ssl: {certificate-file: %s, key-file: %s, ocsp-update-interval: 0}
                access-log: {path: %s, escape: %s, format: '%s'}
                header.add: "set-cookie: a=1"
                header.add: "set-cookie: b=2"
                hosts: {default: {paths: {/: {file.dir: %s}}}}
                """.formatted(
                        port,
                        tlsPort,
                        files.certificate(),
                        files.key(),
                        ROOT.resolve(log),
                        escape,
                        String.join(" # ", SPECIFIERS),
                        ROOT.path());
    }

    private static Map<String, String> logged(Protocol protocol, int port, String log) {
        String url = protocol.scheme() + "://127.0.0.1:" + port + "/a%20b.txt?q=%20";
        Curl.get(
                protocol,
                url,
                "-H",
                "Host: site.test",
                "-A",
                "\"a\\b\" ~\tz",
                "-H",
                "x-text: é",
                "-b",
                "a=1",
                "--tls13-ciphers",
                "TLS_AES_128_GCM_SHA256");
        int index = PROTOCOLS.indexOf(protocol);
        Await.until("the line in " + log, () -> lines(log).size() > index);
        String[] values = lines(log).get(index).split(" # ", -1);
        Map<String, String> logged = new TreeMap<>();
        for (int i = 0; i < values.length; i++) {
            String specifier = SPECIFIERS.get(i);
            logged.put(specifier, VARYING.matcher(specifier).matches() ? form(specifier, values[i]) : values[i]);
        }
        return logged;
    }

    private static String form(String specifier, String value) {
        if (specifier.endsWith("t")) return value.replaceAll("\\d", "0").replaceAll("[A-Za-z]", "a");
        return value.replaceFirst("^\\d+(\\.\\d{1,6})?$", "a number");
    }

    private static List<String> lines(String log) {
        return Unchecked.get(() -> Files.readAllLines(ROOT.resolve(log)));
    }
}
