package d2o.tls;

import static d2o.tls.SelfSignedKeys.config;
import static d2o.tls.SelfSignedKeys.listen;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.server.ProbeServer;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TlsTest {
    @TempDir
    static Path folder;

    static SelfSignedKeys keys;

    @BeforeAll
    static void makeFiles() throws IOException {
        keys = new SelfSignedKeys(folder);
        keys.issue("rsa", SelfSignedKeys.RSA, "rsa.test");
        keys.issue("ec", SelfSignedKeys.EC, "ec.test");
        keys.issue("p384", "ec -pkeyopt ec_paramgen_curve:secp384r1", "p384.test");
        keys.issue("star", SelfSignedKeys.EC, "*.star.test");
        keys.issue("ed", "ed25519", "ed.test");
        keys.openssl("rsa -in rsa.key -traditional -out pkcs1.key");
        keys.openssl("ec -in ec.key -out sec1.key");
        keys.openssl("ec -in p384.key -out sec1-384.key");
        keys.openssl("ecparam -name prime256v1 -out curve.pem");
        keys.openssl("pkey -in ec.key -aes128 -passout pass:secret -out locked.key");
        keys.openssl("ec -in ec.key -aes128 -passout pass:secret -out locked-sec1.key");
        String all =
                "# saved on Windows\n" + read("curve.pem") + read("sec1.key") + "\n" + read("ec.crt") + read("rsa.crt");
        Files.writeString(folder.resolve("all.pem"), "\uFEFF" + all.strip().replace("\n", "\r\n"));
        Files.writeString(
                folder.resolve("cut.crt"), read("ec.crt") + read("rsa.crt").substring(0, 200));
        Files.writeString(folder.resolve("damaged.key"), read("sec1.key").replaceFirst("\n.{64}", ""));
    }

    @ParameterizedTest
    @CsvSource({"rsa.crt, rsa.key", "rsa.crt, pkcs1.key", "ec.crt, ec.key", "ec.crt, sec1.key", "p384.crt, sec1-384.key"
    })
    void readsEachKeyFormat(String certificate, String key) {
        try (var probe = new ProbeServer(config(keys.pair(certificate, key)))) {
            assertThat(keys.connect(probe.port(), "-tls1_3")).contains("200 OK");
            assertThat(keys.connect(probe.port(), "-tls1_2")).contains("200 OK");
        }
    }

    @Test
    void readsKeyAndChainFromOneFileWithBomAndCrlf() {
        try (var probe = new ProbeServer(config(keys.pair("all.pem", "all.pem")))) {
            assertThat(keys.connect(probe.port(), "")).containsPattern("(?s)0 s:CN ?= ?ec.*1 s:CN ?= ?rsa.*200 OK");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ec.crt  | absent.key      | absent.key cannot be read: No such file or directory
            ec.crt  | star.key        | star.key is not the key of the first certificate in
            ec.crt  | rsa.key         | rsa.key is not the key of the first certificate in
            ec.crt  | ec.crt          | ec.crt holds no private key
            ec.key  | ec.key          | ec.key holds no certificate
            cut.crt | ec.key          | cut.crt is cut short
            ec.crt  | locked.key      | is protected by a passphrase
            ec.crt  | locked-sec1.key | is protected by a passphrase
            ec.crt  | damaged.key     | holds a key that is damaged
            ed.crt  | ed.key          | neither RSA nor EC
            ec.crt  | .               | cannot be read: Is a directory
            """)
    void explainsABadFileWithoutOpeningAPort(String certificate, String key, String message) {
        assertThatThrownBy(() -> ProbeServer.check(config(keys.pair(certificate, key))))
                .isInstanceOf(ConfigError.class)
                .hasMessageContaining(message);
    }

    @Test
    void pointsAtTheKeyThatDoesNotMatch() {
        assertThatThrownBy(() -> new ProbeServer("""
                listen:
                  port: 0
                  ssl:
                    certificate-file: %s/ec.crt
                    key-file: %<s/star.key
                """.formatted(folder) + ProbeServer.HOSTS))
                .hasMessageStartingWith("test.conf:5:15: listen: ");
    }

    @Test
    void choosesTheCertificateByHostKeyAndThenByItsOwnNames() {
        int port = Programs.freePort();
        try (var _ = new ProbeServer("""
                hosts:
                  first: {%s, paths: {/: {probe: first}}}
                  "*.shop.test": {%s, paths: {/: {probe: shops}}}
                  "my.shop.test": {%s, paths: {/: {probe: mine}}}
                  other: {%s, paths: {/: {probe: other}}}
                """.formatted(
                        listen(port, keys.pair("rsa")),
                        listen(port, keys.pair("ec")),
                        listen(port, keys.pair("p384")),
                        listen(port, keys.pair("star"))))) {
            assertThat(subject(port, "-noservername")).isEqualTo("rsa");
            assertThat(subject(port, "-servername unknown.test")).isEqualTo("rsa");
            assertThat(subject(port, "-servername a.b.shop.test")).isEqualTo("ec");
            assertThat(subject(port, "-servername MY.shop.test")).isEqualTo("p384");
            assertThat(subject(port, "-servername www.star.test")).isEqualTo("star");
            assertThat(subject(port, "-servername a.b.star.test")).isEqualTo("rsa");
            assertThat(keys.connect(port, "a.shop.test", "-servername a.shop.test"))
                    .contains("serverName=a.shop.test", "\nshops");
        }
    }

    @Test
    void countsHandshakesAndKeepsFailedOnesOutOfTheLog() {
        try (var probe = new ProbeServer(config(keys.pair("ec")))) {
            assertThat(keys.connect(probe.port(), "-alpn http/1.1 -servername odd_name.test"))
                    .contains("version=TLSv1.3", "resumed=false", "applicationProtocol=http/1.1");
            assertThat(keys.connect(probe.port(), "-alpn http/1.1,h2")).contains("ALPN protocol: h2");
            assertThat(keys.connect(probe.port(), "-tls1_1 -cipher ALL:@SECLEVEL=0"))
                    .contains("alert protocol version");
            try (var plain = RawConnection.to(probe.port())) {
                plain.send(ProbeServer.get("/", "default"));
                assertThat(plain.readToEnd()).doesNotContain("200 OK");
            }
            probe.awaitCounter("ssl.errors", 2);
            assertThat(probe.server.platform().counters().snapshot())
                    .containsEntry("ssl.handshake.full", 2L)
                    .containsEntry("ssl.alpn.h1", 1L)
                    .containsEntry("ssl.alpn.h2", 1L);
            assertThat(probe.counter("ssl.handshake.accumulated-time.full")).isPositive();
            assertThat(probe.log).isEmpty();
        }
    }

    @Test
    void dropsAClientThatStallsInTheHandshake() {
        try (var probe = new ProbeServer("handshake-timeout: 0.1\n" + config(keys.pair("ec")));
                var connection = RawConnection.to(probe.port())) {
            connection.send(new byte[] {22, 3, 1});
            assertThat(connection.isClosedByPeer()).isTrue();
            probe.awaitCounter("connections", 0);
        }
    }

    @Test
    void anAddressIsEitherPlainOrTls() {
        assertThatThrownBy(() -> ProbeServer.check(
                        "listen: {host: 127.0.0.1, port: 1}\n" + listen(1, keys.pair("ec")) + "\n" + ProbeServer.HOSTS))
                .hasMessageContaining("127.0.0.1:1 cannot be used both with and without \"ssl\"");
    }

    private static String subject(int port, String options) {
        return keys.connect(port, options).replaceFirst("(?s).*subject=CN ?= ?(\\w+).*", "$1");
    }

    private static String read(String name) throws IOException {
        return Files.readString(folder.resolve(name));
    }
}
