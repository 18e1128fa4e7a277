package d2o.tls;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.testing.Curl;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RenewalTest {
    private static final String HOSTS = "\nnum-threads: 1\nhosts: {a: {paths: {/: {redirect: /}}}}";

    @AutoClose
    private final Scratch folder = Scratch.create();

    private final SelfSignedKeys keys = new SelfSignedKeys(folder.path());

    @BeforeEach
    void issue() throws IOException {
        keys.issue("first", SelfSignedKeys.EC, "first.test");
        keys.issue("second", SelfSignedKeys.EC, "second.test");
        link("live.crt", "first.crt");
        link("live.key", "first.key");
    }

    @Test
    void certbotsFilesArePickedUpOnceBothAreThere() throws IOException {
        String config = "certificate-check-interval: 0.02\n" + SelfSignedKeys.listen(0, keys.pair("live")) + HOSTS;
        try (var server = TestServer.withConfig(config)) {
            link("live.crt", "second.crt");
            server.awaitLog("the previous certificate stays in use");
            assertThat(keys.connect(server.port(), "")).contains("subject=CN = first");
            link("live.key", "second.key");
            server.awaitLog("now using the renewed certificate for second.test");
            assertThat(keys.connect(server.port(), "")).contains("subject=CN = second");
            assertThat(server.errorLog()).containsOnlyOnce("is not the key of");
            assertThat(server.server().generation()).isEqualTo(1);
        }
    }

    @Test
    void aCheckOnDemandAlsoReachesNewNamesAndQuic() throws IOException {
        keys.issue("usual", SelfSignedKeys.EC, "usual.test");
        String config = """
                certificate-check-interval: 0
                listen: [{host: 127.0.0.1, port: %d, ssl: {%s}}, {host: 127.0.0.1, port: %1$d, ssl: {%s}}]
                listen: {host: 127.0.0.1, port: %1$d, type: quic, ssl: {%3$s}}
                """.formatted(Programs.freePort(), keys.pair("usual"), keys.pair("live"));
        try (var server = TestServer.withConfig(config + HOSTS)) {
            assertThat(keys.connect(server.port(), "-servername second.test")).contains("subject=CN = usual");
            link("live.crt", "second.crt");
            link("live.key", "second.key");
            CertificateWatcher.of(server.server().platform()).checkNow();
            assertThat(keys.connect(server.port(), "-servername second.test")).contains("subject=CN = second");
            String address = "second.test:" + server.port();
            String trusted = folder.resolve("second.crt").toString();
            assertThat(Curl.get(
                                    Protocol.H3,
                                    "https://" + address,
                                    "--resolve",
                                    address + ":127.0.0.1",
                                    "--cacert",
                                    trusted)
                            .status())
                    .isEqualTo(302);
        }
    }

    /** As certbot does, whose live folder holds links into its archive. */
    private void link(String name, String target) throws IOException {
        Files.move(
                Files.createSymbolicLink(folder.resolve("next"), Path.of(target)), folder.resolve(name), ATOMIC_MOVE);
    }
}
