package d2o.tls.acme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.Scope;
import d2o.config.yaml.ConfigFile;
import d2o.loop.Backoff;
import d2o.server.Features;
import d2o.server.Server;
import d2o.testing.Certificates;
import d2o.testing.MockBackend;
import d2o.testing.TestServer;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What needs no authority. */
class AcmeConfigTest {
    @AutoClose
    private final AcmeFixture fixture = new AcmeFixture();

    @Test
    void checkingContactsNobodyAndWritesNothing() {
        try (var authority = MockBackend.answering("")) {
            String yaml = fixture.config("60", "one.test").replace(":" + fixture.authorityPort, ":" + authority.port());
            assertThat(check(yaml)).isEmpty();
            assertThat(authority.connections()).isZero();
            assertThat(fixture.storage).doesNotExist();
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            accept-tos: YES,     |                     | then write "accept-tos: YES"
            accept-tos: YES      | accept-tos: NO      | then write "accept-tos: YES"
            ann@one.test         | ann                 | expected one email address, got "ann"
            directory: "https    | directory: "http    | expected an https URL
            retry-interval: 60   | retry-interval: 0   | expected more than 0 seconds
            ca.crt               | absent.crt          | absent.crt cannot be read: No such file or directory
            "one.test:           | "default:           | no certificate can be ordered for default
            ssl: {}              | ssl: {key-file: k}  | the attribute "certificate-file" is missing
            """)
    void aMistakeIsNamed(String right, String wrong, String message) {
        String yaml = fixture.config("60", "one.test").replace(right, wrong == null ? "" : wrong);
        assertThatThrownBy(() -> check(yaml)).hasMessageContaining(message);
    }

    @Test
    void whatHasNoEffectGetsANotice() {
        String yaml =
                fixture.config("60", "one.test", "*.one.test", "127.0.0.1").replace("acme: {", "acme: {loader: x, ");
        assertThat(String.join("\n", check(yaml)))
                .contains("loader is ignored", "no certificate for \"*.one.test\"", "no certificate for \"127.0.0.1\"");
        assertThat(check(fixture.config("60", "one.test").replace(", ssl: {}", "")))
                .singleElement()
                .asString()
                .contains("acme has nothing to do");
    }

    @Test
    void aHostWithItsOwnCertificateKeepsIt() throws Exception {
        Certificates files = Certificates.localhost();
        String own = """
                  own.test:
                    listen: {host: 127.0.0.1, port: %d, ssl: {certificate-file: %s, key-file: %s}}
                    paths: {/: {}}
                """.formatted(fixture.tlsPort, files.certificate(), files.key());
        try (var server = TestServer.withConfig(fixture.config("0.05", "one.test") + own)) {
            server.awaitLog("trying again in 0.1s");
            assertThat(server.errorLog()).doesNotContain("own.test");
            assertThat(fixture.served("own.test").getSubjectX500Principal().getName())
                    .isEqualTo("CN=localhost");
        }
    }

    @Test
    void aReloadDoesNotCutAPauseShort() {
        try (var server = TestServer.withConfig(fixture.config("600", "one.test"))) {
            server.awaitLog("trying again in 10m");
            server.reloadWithConfig(fixture.config("600", "one.test", "two.test"));
            server.awaitLog("certificate for two.test");
            assertThat(server.errorLog()).containsOnlyOnce("certificate for one.test");
        }
    }

    @Test
    void aDirectoryThatIsNotTrustedIsNotUsed() {
        try (var impostor = TestServer.withPaths("/: {}");
                var server = TestServer.withConfig(fixture.config("60", "one.test")
                        .replace(":" + fixture.authorityPort, ":" + impostor.tlsPort())
                        .replaceFirst("ca-file: [^,]+, ", ""))) {
            server.awaitLog("unable to find valid certification path");
        }
    }

    @ParameterizedTest
    @CsvSource({"9000, 2h", "900000000, 168h"})
    void aRateLimitLengthensThePause(String retryAfter, String pause) {
        String problem = """
                /dir:
                  mruby.handler: |
                    headers = { "content-type" => "application/problem+json", "retry-after" => "%s" }
                    ->(env) { [429, headers, ['{"type":"urn:ietf:params:acme:error:rateLimited","detail":"enough"}']] }
                """.formatted(retryAfter);
        try (var authority = TestServer.withPaths(problem);
                var server = TestServer.withConfig(fixture.config("1", "one.test")
                        .replace(":" + fixture.authorityPort, ":" + authority.tlsPort()))) {
            server.awaitLog("one.test: enough; trying again in " + pause);
        }
    }

    @Test
    void pausesDoubleUpToALimit() {
        Backoff backoff = new Backoff(Duration.ofSeconds(1));
        assertThat(Stream.generate(backoff::next).limit(9).map(Duration::toSeconds))
                .containsExactly(1L, 2L, 4L, 8L, 16L, 32L, 64L, 128L, 128L);
        backoff.reset();
        assertThat(backoff.next()).hasSeconds(1);
    }

    /** It would shadow the one that JRuby's OpenSSL brings. */
    @Test
    void bouncyCastleIsNotOnTheClassPath() {
        assertThat(ClassLoader.getSystemResource("org/bouncycastle/asn1/ASN1Object.class"))
                .isNull();
    }

    private static List<String> check(String yaml) {
        Scope global = ConfigFile.parse("test.conf", yaml, Features.ALL);
        Server.check(global);
        return global.notices();
    }
}
