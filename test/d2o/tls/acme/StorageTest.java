package d2o.tls.acme;

import static d2o.testing.Protocol.H2;
import static d2o.tls.acme.AcmeFixture.NINETY_DAYS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import d2o.testing.Launcher;
import d2o.testing.Programs;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Starts from a folder in version 1 of the layout. Every release must open it, so never change those files. */
class StorageTest {
    /** Keeps a test that root runs from expecting a folder of nobody's. */
    static final String AS_WE_ARE = "user: " + System.getProperty("user.name") + "\n";

    private static final Path VERSION_1 = Launcher.HOME.resolve("test/resources/acme/version-1");

    @AutoClose
    private final AcmeFixture fixture = new AcmeFixture();

    private final Path certificate = fixture.stored.resolve("certificates/one.test.pem");
    private final Path account = fixture.stored.resolve("account.json");

    @BeforeEach
    void copyTheFolder() throws IOException {
        Programs.run("cp", "-R", VERSION_1.toString(), fixture.storage.toString())
                .orFail();
        Files.move(fixture.storage.resolve("127.0.0.1_14000_dir"), fixture.stored);
    }

    @Test
    void itsCertificateIsServedAtOnceAndItsAccountOrdersForANewName() throws Exception {
        String key = Files.readString(account);
        var stored = AcmeFixture.firstCertificateIn(Files.readString(certificate));
        try (var pebble = fixture.startPebble(NINETY_DAYS);
                var server = start("one.test", "two.test")) {
            assertThat(fixture.served("one.test")).isEqualTo(stored);
            server.awaitLog("obtained a certificate for two.test");
            assertThat(pebble.orders()).isEqualTo(1);
            assertThat(account).hasContent(key);
        }
    }

    @Test
    void aDamagedCertificateIsReportedAndOrderedAgain() throws IOException {
        Files.writeString(certificate, Files.readString(certificate).substring(0, 400));
        try (var pebble = fixture.startPebble(NINETY_DAYS);
                var server = start("one.test")) {
            server.awaitLog("obtained a certificate");
            assertThat(server.errorLog()).contains(certificate + " is cut short");
            assertThat(fixture.verifiedStatus(H2, "one.test", pebble)).isEqualTo(302);
        }
    }

    @Test
    void aDamagedAccountIsReportedAndKept() throws IOException {
        Files.writeString(account, "{\"kty\":");
        try (var server = start("two.test")) {
            server.awaitLog(account + " is damaged");
            assertThat(account).hasContent("{\"kty\":");
        }
    }

    @Test
    void anUnknownVersionStopsTheStart() throws IOException {
        Files.writeString(fixture.storage.resolve("version"), "2\n");
        assertThatThrownBy(() -> start("one.test")).hasMessageContaining("a layout that this release does not know");
    }

    @Test
    void aFolderWithContentIsNeverGivenToAnotherUser() throws IOException {
        assumeTrue(System.getProperty("user.name").equals("root"));
        assertThatThrownBy(() -> TestServer.withConfig(fixture.config("60", "one.test")))
                .hasMessageContaining(fixture.storage + " does not belong to the user \"nobody\"");
        assertThat(Files.getOwner(fixture.storage).getName()).isEqualTo("root");
    }

    private TestServer start(String... names) {
        return TestServer.withConfig(AS_WE_ARE + fixture.config("60", names));
    }
}
