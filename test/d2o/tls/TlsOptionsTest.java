package d2o.tls;

import static d2o.tls.SelfSignedKeys.config;
import static d2o.tls.SelfSignedKeys.listen;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.yaml.ConfigFile;
import d2o.server.Features;
import d2o.server.ProbeServer;
import d2o.testing.Programs;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TlsOptionsTest {
    private static final String AES128 = "ECDHE-ECDSA-AES128-GCM-SHA256";
    private static final String AES256 = "ECDHE-ECDSA-AES256-GCM-SHA384";

    @TempDir
    static Path folder;

    static SelfSignedKeys keys;

    @BeforeAll
    static void makeFiles() {
        keys = new SelfSignedKeys(folder);
        keys.issue("rsa", SelfSignedKeys.RSA, "rsa.test");
        keys.issue("ec", SelfSignedKeys.EC, "ec.test");
        keys.issue("friend", SelfSignedKeys.EC, "friend.test");
    }

    @Test
    void keepsToTheRangeOfVersions() {
        try (var probe = serve("minimum-version: TLSv1.3")) {
            assertThat(keys.connect(probe.port(), "-tls1_2")).contains("alert protocol version");
            assertThat(keys.connect(probe.port(), "")).contains("version=TLSv1.3");
        }
        try (var probe = serve("min-version: sslv3, max-version: TLSv1.2")) {
            assertThat(keys.connect(probe.port(), "")).contains("version=TLSv1.2");
            assertThat(keys.connect(probe.port(), "-tls1_1 -cipher ALL:@SECLEVEL=0"))
                    .contains("version=TLSv1.1");
        }
    }

    @Test
    void readsOpenSslCipherStrings() {
        try (var probe = serve("cipher-suite: 'EECDH+AESGCM:EDH+AESGCM:!AES128:!aNULL:@SECLEVEL=2'")) {
            assertThat(keys.connect(probe.port(), "-tls1_2 -cipher " + AES128)).contains("handshake failure");
            assertThat(keys.connect(probe.port(), "-tls1_2")).contains("Cipher is " + AES256, "200 OK");
            assertThat(keys.connect(probe.port(), "-tls1_3")).contains("200 OK");
        }
    }

    @ParameterizedTest
    @CsvSource({"client," + AES128, "server," + AES256})
    void takesTheFirstCipherOfThePreferredSide(String side, String chosen) {
        try (var probe = serve("cipher-suite: '" + AES256 + ":" + AES128 + "', cipher-preference: " + side)) {
            assertThat(keys.connect(probe.port(), "-tls1_2 -cipher " + AES128 + ":" + AES256))
                    .contains("Cipher is " + chosen);
        }
    }

    @Test
    void limitsTheKeyExchange() {
        try (var probe = serve("key-exchange-tls1.3: [secp384r1, X25519MLKEM768]")) {
            assertThat(keys.connect(probe.port(), "-groups X25519")).contains("handshake failure");
            assertThat(keys.connect(probe.port(), "-groups X25519:P-384")).contains("200 OK");
        }
        try (var probe = new ProbeServer(config(keys.pair("ec")))) {
            assertThat(keys.connect(probe.port(), "-groups X25519")).contains("200 OK");
        }
    }

    @Test
    void givesEachClientAnIdentityThatItCanVerify() {
        try (var probe = new ProbeServer(config("identity: [{" + keys.pair("ec") + "}, {" + keys.pair("rsa") + "}]"))) {
            assertThat(keys.connect(probe.port(), "")).containsPattern("(?s)subject=CN ?= ?ec.*200 OK");
            assertThat(keys.connect(probe.port(), "-sigalgs rsa_pss_rsae_sha256"))
                    .containsPattern("(?s)subject=CN ?= ?rsa.*200 OK");
            assertThat(keys.connect(probe.port(), "-tls1_2 -cipher aRSA"))
                    .containsPattern("(?s)subject=CN ?= ?rsa.*200 OK");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"-tls1_2", "-tls1_3"})
    void demandsAClientCertificateThatNoOtherNameGetsAround(String version) {
        int port = Programs.freePort();
        try (var _ = new ProbeServer("""
                hosts:
                  public: {%s, paths: {/: {probe: open}}}
                  private: {%s, paths: {/: {probe: secret}}}
                """.formatted(
                        listen(port, keys.pair("ec")),
                        listen(port, keys.pair("ec") + ", client-ca-file: " + folder.resolve("friend.crt"))))) {
            String asked = version + " -servername private";
            assertThat(keys.connect(port, "private", asked + " -cert friend.crt -key friend.key"))
                    .contains("\nsecret");
            assertThat(keys.connect(port, "private", asked)).contains("alert").doesNotContain("200 OK");
            assertThat(keys.connect(port, "private", asked + " -cert rsa.crt -key rsa.key"))
                    .contains("alert")
                    .doesNotContain("200 OK");
            assertThat(keys.connect(port, "private", version + " -servername public -sess_out public.session"))
                    .contains(" 421 ");
            assertThat(keys.connect(port, "private", asked + " -sess_in public.session"))
                    .contains("alert")
                    .doesNotContain("200 OK");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "all, -tls1_3, true",
        "all, -tls1_2, true",
        "all, -tls1_2 -no_ticket, true",
        "ticket, -tls1_2, true",
        "ticket, -tls1_2 -no_ticket, false",
        "cache, -tls1_2, true",
        "cache, -tls1_3, false",
        "off, -tls1_2, false",
        "off, -tls1_3, false"
    })
    void resumesSessionsAsTheModeAllows(String mode, String client, boolean resumed) {
        String file = (mode + client).replace(' ', '_');
        try (var probe = new ProbeServer("ssl-session-resumption: {mode:  " + mode + "}\n" + config(keys.pair("ec")))) {
            String first = keys.connect(probe.port(), client + " -sess_out " + file);
            String offer = folder.resolve(file).toFile().exists() ? " -sess_in " + file : "";
            assertThat(first).contains("resumed=false");

            assertThat(keys.connect(probe.port(), client + offer)).contains("resumed=" + resumed);
            assertThat(probe.counter("ssl.handshake.resume")).isEqualTo(resumed ? 1 : 0);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            max-version: TLSv1.1          | the maximum version is below the minimum, TLSv1.2
            min-version: TLS1.2           | did you mean "TLSv1.2"?
            cipher-suite: RC4-MD5         | selects no cipher
            cipher-suite: ''              | expected an OpenSSL cipher string
            cipher-preference: mine       | expected one of client, server
            identity: []                  | give either "identity", or
            client-ca-file: /absent.pem   | /absent.pem cannot be read
            """)
    void explainsABadAttribute(String attribute, String message) {
        assertThatThrownBy(() -> ProbeServer.check(config(keys.pair("ec") + ", " + attribute)))
                .hasMessageContaining(message);
    }

    @Test
    void theLifetimeBindsTls12AndTls13KeepsBoringSslsTwoDays() {
        try (var probe = new ProbeServer("ssl-session-resumption: {lifetime: 777}\n" + config(keys.pair("ec")))) {
            assertThat(keys.connect(probe.port(), "-tls1_2")).containsPattern("lifetime hint: 7\\d\\d ");
            assertThat(keys.connect(probe.port(), "-tls1_3")).containsPattern("lifetime hint: 172\\d{3} ");
        }
    }

    @Test
    void saysWhatIsNotSupported() {
        String hosts = "\nhosts: {a: {paths: {/: {}}}}";
        String yaml = "ssl-session-resumption: {cache-store: memcached, memcached: {host: 127.0.0.1}}\n"
                + listen(0, keys.pair("ec") + ", ocsp-update-interval: 60, neverbleed: OFF");
        assertThat(String.join(
                        "\n",
                        ConfigFile.parse("a.conf", yaml + hosts, Features.ALL).notices()))
                .contains("external stores", "a.conf:2: OCSP stapling is not supported", "neverbleed is ignored");
        assertThatThrownBy(() -> ProbeServer.check(listen(0, "") + hosts)).hasMessageContaining("or add \"acme\"");
    }

    private static ProbeServer serve(String attributes) {
        return new ProbeServer(config(keys.pair("ec") + ", " + attributes));
    }
}
