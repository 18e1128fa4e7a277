package d2o.tls.acme;

import static d2o.testing.Protocol.H2;
import static d2o.testing.Protocol.H3;
import static d2o.testing.Protocol.HTTP1;
import static d2o.testing.Protocol.HTTP1_TLS;
import static d2o.tls.acme.AcmeFixture.NINETY_DAYS;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Example;
import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.TestServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Orders from a real authority. */
class AcmeTest {
    @AutoClose
    private final AcmeFixture fixture = new AcmeFixture();

    @Test
    void servesWhileTheAuthorityIsAwayThenGetsACertificateForEachName() throws Exception {
        try (var server = TestServer.withConfig(fixture.config("0.1", "one.test", "two.test", "*.wild.test"))) {
            server.awaitLog("cannot obtain the certificate for one.test: cannot reach https://127.0.0.1:");
            assertThat(server.get(HTTP1, "/").status()).isEqualTo(302);
            assertThat(isPlaceholder(fixture.served("one.test"))).isTrue();

            try (var pebble = fixture.startPebble(NINETY_DAYS)) {
                server.awaitLog("obtained a certificate for one.test");
                server.awaitLog("obtained a certificate for two.test");
                assertThat(fixture.verifiedStatus(H2, "one.test", pebble)).isEqualTo(302);
                assertThat(fixture.verifiedStatus(HTTP1_TLS, "two.test", pebble))
                        .isEqualTo(302);
                assertThat(fixture.served("TWO.test")).isEqualTo(fixture.served("two.test"));
                assertThat(fixture.served("other.test")).isEqualTo(fixture.served("one.test"));
                assertThat(pebble.accounts()).isEqualTo(1);
                assertThat(pebble.orders()).isEqualTo(2);
            }
            assertThat(server.get(HTTP1, Challenges.PREFIX + "unknown").status())
                    .isEqualTo(302);
        }
        String own = fixture.stored.getFileName().toString();
        assertThat(listing(fixture.storage))
                .containsExactly(
                        " rwx------",
                        own + " rwx------",
                        own + "/account.json rw-------",
                        own + "/certificates rwx------",
                        own + "/certificates/one.test.pem rw-------",
                        own + "/certificates/two.test.pem rw-------",
                        "version rw-------");
        assertThat(fixture.storage.resolve("version")).hasContent("1");
        assertThat(fixture.stored.resolve("account.json")).content().contains("\"kty\":\"EC\"", "\"d\":");
        assertThat(fixture.stored.resolve("certificates/one.test.pem"))
                .content()
                .matches("(?s)-----BEGIN PRIVATE KEY-----.*(-----BEGIN CERTIFICATE-----.*){2}");
    }

    @Test
    void renewsLiveAndKeepsTheOldCertificateWhenThatFails() throws Exception {
        try (var pebble = fixture.startPebble(Duration.ofSeconds(3));
                var server = TestServer.withConfig(fixture.config("0.1", "one.test"))) {
            server.awaitLog("obtained a certificate");
            X509Certificate first = fixture.served("one.test");
            Await.until("the next certificate", () -> !first.equals(fixture.served("one.test")));
            assertThat(fixture.served("one.test").getPublicKey()).isNotEqualTo(first.getPublicKey());
            assertThat(pebble.accounts()).isEqualTo(1);

            pebble.close();
            server.awaitLog("cannot renew the certificate for one.test: cannot reach");
            X509Certificate kept = AcmeFixture.firstCertificateIn(Files.readString(storedCertificate()));
            server.awaitLog(
                    "keeping the one that is valid until " + kept.getNotAfter().toInstant());
            assertThat(fixture.served("one.test")).isEqualTo(kept);
        }
    }

    @Test
    void reloadsOrderOnlyForNewNames() throws Exception {
        try (var pebble = fixture.startPebble(NINETY_DAYS);
                var server = TestServer.withConfig(fixture.config("60", "one.test"))) {
            server.reloadWithConfig(fixture.config("60", "one.test"));
            server.awaitLog("obtained a certificate for one.test");
            X509Certificate first = fixture.served("one.test");
            assertThat(isPlaceholder(first)).isFalse();

            server.reloadWithConfig(fixture.config("30", "one.test", "two.test"));
            assertThat(fixture.served("one.test")).isEqualTo(first);
            server.awaitLog("obtained a certificate for two.test");
            assertThat(fixture.verifiedStatus(H2, "two.test", pebble)).isEqualTo(302);
            assertThat(pebble.orders()).isEqualTo(2);
        }
    }

    @Test
    void http3GetsTheCertificateOfEachNameToo() {
        String quic = "listen: {type: quic, host: 127.0.0.1, port: %d, ssl: {}}\n".formatted(fixture.tlsPort);
        try (var pebble = fixture.startPebble(NINETY_DAYS);
                var server = TestServer.withConfig(fixture.config("60", "one.test", "two.test") + quic)) {
            for (String name : List.of("one.test", "two.test")) {
                server.awaitLog("obtained a certificate for " + name);
                assertThat(fixture.verifiedStatus(H3, name, pebble)).isEqualTo(302);
            }
        }
    }

    @Test
    void aFailedChallengeIsExplainedAndBackedOffFrom() {
        try (var _ = new Pebble(fixture.authorityPort, Programs.freePort(), NINETY_DAYS);
                var server = TestServer.withConfig(fixture.config("0.1", "one.test"))) {
            server.awaitLog("trying again in 0.4s");
            assertThat(server.errorLog())
                    .containsSubsequence("again in 0.1s", "again in 0.2s", "again in 0.4s")
                    .contains("cannot obtain the certificate for one.test", Challenges.PREFIX, "connection refused");
        }
    }

    /** The front fails once at each step, and at the finalization only after the authority has acted. */
    @Test
    void anInterruptedOrderIsResumedWithItsKeyAfterTheTimeThatTheAuthorityAsksFor() {
        int behind = Programs.freePort();
        String front = """
                num-threads: 1
                listen: {host: 127.0.0.1, port: %d, ssl: {certificate-file: %s, key-file: %s}}
                proxy.ssl.verify-peer: OFF
                hosts:
                  default:
                    paths:
                      /:
                        mruby.handler: |
                          faults = { "authZ" => [403, {}], "chalZ" => [502, {}], "finalize-order" => [500, {}],
                                     "certZ" => [503, { "retry-after" => "2" }] }
                          lambda do |env|
                            response = H2O.next.call(env)
                            fault = faults.delete(env["PATH_INFO"].split("/")[1])
                            fault ? [*fault, ["trouble"]] : response
                          end
                        proxy.reverse.url: https://127.0.0.1:%d/
                        proxy.preserve-host: ON
                """.formatted(
                        fixture.authorityPort,
                        Certificates.localhost().certificate(),
                        Certificates.localhost().key(),
                        behind);
        try (var pebble = new Pebble(behind, fixture.port, NINETY_DAYS);
                var _ = TestServer.withConfig(front);
                var server = TestServer.withConfig(fixture.config("0.01", "one.test"))) {
            server.awaitLog("obtained a certificate for one.test");
            assertThat(server.errorLog())
                    .containsSubsequence("HTTP 403", "HTTP 502", "HTTP 500")
                    .containsPattern("HTTP 503; trying again in [12]s");
            assertThat(pebble.orders()).isEqualTo(1);
            assertThat(fixture.verifiedStatus(H2, "one.test", pebble)).isEqualTo(302);
        }
    }

    @Test
    void aCertificateThatCannotBeWrittenIsServedAndNotOrderedAgain() throws Exception {
        Path obstacle = Files.createDirectories(storedCertificate());
        Files.writeString(fixture.storage.resolve("version"), "1\n");
        try (var pebble = fixture.startPebble(NINETY_DAYS);
                var server = TestServer.withConfig(StorageTest.AS_WE_ARE + fixture.config("0.1", "one.test"))) {
            server.awaitLog("cannot store the certificate for one.test: cannot write " + obstacle);
            assertThat(fixture.verifiedStatus(H2, "one.test", pebble)).isEqualTo(302);
            Files.delete(obstacle);
            server.awaitLog("obtained a certificate");
            assertThat(AcmeFixture.firstCertificateIn(Files.readString(storedCertificate())))
                    .isEqualTo(fixture.served("one.test"));
            assertThat(pebble.orders()).isEqualTo(1);
        }
    }

    @Test
    void theExampleGetsItsCertificatePastItsRedirect() {
        Example example = Example.named("acme")
                .replacing(
                        "https://acme-staging-v02.api.letsencrypt.org/directory",
                        Pebble.directory(fixture.authorityPort) + "\n  ca-file: "
                                + Certificates.localhost().ca())
                .replacing("/var/lib/d2o/acme", fixture.storage)
                .replacing("example.com", "one.test")
                .replacing("port: 80", "host: 127.0.0.1, port: " + fixture.port)
                .replacing("port: 443", "host: 127.0.0.1, port: " + fixture.tlsPort);
        try (var pebble = fixture.startPebble(NINETY_DAYS);
                var server = example.start()) {
            server.awaitLog("obtained a certificate for one.test");
            assertThat(fixture.verifiedStatus(H2, "one.test", pebble)).isEqualTo(200);
            assertThat(server.get(HTTP1, "/a").header("location")).isEqualTo("https://one.test/a");
        }
    }

    /** Started by root, the launcher becomes nobody. */
    @Test
    void worksAsTheServersUserPastAnAccessRuleAndBesideRubysOpenSsl() throws Exception {
        Path config = fixture.folder.write("d2o.conf", fixture.config("60") + """
                  one.test:
                    paths:
                      /:
                        mruby.handler: |
                          require "openssl"
                          key = OpenSSL::PKey::EC.generate("prime256v1")
                          raise "unverified" unless key.verify("SHA256", key.sign("SHA256", "text"), "text")
                          acl { deny }
                """);
        try (var pebble = fixture.startPebble(NINETY_DAYS);
                var server = Launcher.start("-c", config.toString())) {
            server.awaitOutput("obtained a certificate for one.test");
            assertThat(fixture.verifiedStatus(H2, "one.test", pebble)).isEqualTo(403);
            assertThat(server.output()).doesNotContain("SLF4J", "cannot obtain");
            String user =
                    ProcessHandle.of(server.pid()).orElseThrow().info().user().orElseThrow();
            assertThat(Files.getOwner(storedCertificate()).getName())
                    .isEqualTo(user)
                    .isNotEqualTo("root");

            fixture.folder.write("d2o.conf", fixture.config("30", "one.test", "two.test"));
            server.signal("HUP");
            server.awaitOutput("reloaded");
            server.awaitOutput("obtained a certificate for two.test");
            assertThat(fixture.verifiedStatus(H2, "one.test", pebble)).isEqualTo(302);
            assertThat(pebble.orders()).isEqualTo(2);
        }
    }

    @Test
    void certbotsWebrootMethodWorks() {
        Path webroot = fixture.folder.path();
        Path live = fixture.folder.resolve("live/one.test");
        String listen = "num-threads: 1\nlisten: {host: 127.0.0.1, port: %d%s}\n";
        String hosts = """
                hosts:
                  one.test:
                    paths:
                      /.well-known/acme-challenge: {file.dir: %s/.well-known/acme-challenge}
                      /: {redirect: "https://one.test/"}
                """.formatted(webroot);
        var certbot = new ProcessBuilder(("certbot certonly -n --agree-tos --register-unsafely-without-email"
                        + " --server %s --config-dir %s --work-dir %2$s --logs-dir %2$s --webroot -w %2$s -d one.test")
                .formatted(Pebble.directory(fixture.authorityPort), webroot)
                .split(" "));
        certbot.environment()
                .put("REQUESTS_CA_BUNDLE", Certificates.localhost().ca().toString());
        certbot.environment().put("no_proxy", "*");
        String ssl = ", ssl: {certificate-file: %s/fullchain.pem, key-file: %1$s/privkey.pem}".formatted(live);
        try (var pebble = fixture.startPebble(NINETY_DAYS);
                var _ = TestServer.withConfig(listen.formatted(fixture.port, "") + hosts)) {
            Programs.run(certbot).orFail();
            try (var _ = TestServer.withConfig(listen.formatted(fixture.tlsPort, ssl) + hosts)) {
                assertThat(fixture.verifiedStatus(H2, "one.test", pebble)).isEqualTo(302);
            }
        }
    }

    private static boolean isPlaceholder(X509Certificate certificate) {
        return certificate.getSubjectX500Principal().getName().contains("no certificate for this name yet");
    }

    private Path storedCertificate() {
        return fixture.stored.resolve("certificates/one.test.pem");
    }

    private static List<String> listing(Path folder) throws Exception {
        List<String> lines = new ArrayList<>();
        try (Stream<Path> paths = Files.walk(folder)) {
            for (Path path : paths.sorted().toList()) {
                String mode = PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
                lines.add(folder.relativize(path) + " " + mode);
            }
        }
        return lines;
    }
}
