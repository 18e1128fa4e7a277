package d2o.tls;

import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.server.ProbeServer;
import d2o.testing.Curl;
import d2o.testing.Ngtcp2;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Three hosts on one port: one for all, and two that each demand a certificate from an authority of their own. */
class ClientCertificateTest {
    private static final int PORT = Programs.freePort();
    private static final int PLAIN_PORT = Programs.freePort();

    /** ngtcp2's client asks for the name that it connects to, and these need no name server to mean 127.0.0.1. */
    private static final Map<String, String> ALIASES =
            Map.of("open", "2130706433", "red", "0x7f000001", "blue", "017700000001");

    @TempDir
    static Path folder;

    private static ProbeServer probe;

    @BeforeAll
    static void start() {
        SelfSignedKeys keys = new SelfSignedKeys(folder);
        List.of("server", "red", "blue").forEach(name -> keys.issue(name, SelfSignedKeys.EC, name + ".test"));
        String host = """
                  %s.test:
                    listen: {host: 127.0.0.1, port: %d, ssl: {%s}}
                    listen: {host: 127.0.0.1, port: %2$d, type: quic, ssl: {%3$s}}
                    paths:
                      /: {probe: %1$s}
                      /to-red: {redirect: {status: 307, url: "https://red.test/", internal: YES}}
                      /to-open: {redirect: {status: 307, url: "https://open.test/", internal: YES}}
                """;
        probe = new ProbeServer("hosts:\n"
                + host.formatted("open", PORT, ssl("open"))
                + host.formatted("red", PORT, ssl("red"))
                + host.formatted("blue", PORT, ssl("blue"))
                + """
                  plain.test:
                    listen: {host: 127.0.0.1, port: %d}
                    paths:
                      /: {probe: plain}
                      /to-red: {redirect: {status: 307, url: "https://red.test/", internal: YES}}
                """.formatted(PLAIN_PORT));
    }

    @AfterAll
    static void stop() {
        probe.close();
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1_TLS", "H2", "H3"})
    void onAnotherHostsConnectionItIsMisdirected(Protocol protocol) {
        assertThat(ask(protocol, "red", "red.test", "/").body()).isEqualTo("red");
        assertThat(ask(protocol, "red", "open.test", "/").body()).isEqualTo("open");
        assertThat(ask(protocol, "open", "red.test", "/").status()).isEqualTo(421);
        assertThat(ask(protocol, "open", "RED.test.:443", "/").status()).isEqualTo(421);
        assertThat(ask(protocol, "blue", "red.test", "/").status()).isEqualTo(421);
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP1_TLS", "H3"})
    void anInternalRedirectLeadsThereOnlyWithItsCertificate(Protocol protocol) {
        assertThat(ask(protocol, "red", "open.test", "/to-red").body()).isEqualTo("red");
        assertThat(ask(protocol, "blue", "blue.test", "/to-open").body()).isEqualTo("open");
        assertThat(ask(protocol, "open", "open.test", "/to-red").status()).isEqualTo(421);
        assertThat(ask(protocol, "blue", "blue.test", "/to-red").status()).isEqualTo(421);
    }

    @Test
    void anotherPortIsNoWayIn() {
        String plain = "http://127.0.0.1:" + PLAIN_PORT;
        assertThat(Curl.get(HTTP1, plain, "-H", "host: red.test:443").body()).isEqualTo("plain");
        assertThat(Curl.get(HTTP1, plain + "/to-red").status()).isEqualTo(421);
    }

    @Test
    void aQuicSessionOfAnotherHostIsNoWayIn() {
        int port = Programs.freePort();
        String host =
                "  '%s:%d': {listen: {host: 127.0.0.1, port: %2$d, type: quic, ssl: {%s}}, paths: {/: {probe: %s}}}\n";
        StringBuilder yaml = new StringBuilder("hosts:\n");
        List.of("open", "red", "blue")
                .forEach(name -> yaml.append(host.formatted(ALIASES.get(name), port, ssl(name), name)));
        try (var _ = new ProbeServer(yaml.toString())) {
            for (String other : List.of("open", "blue")) {
                assertThat(resume(port, other, other, true).body()).isEqualTo(other);
                assertThat(resume(port, other, "red", false).body()).isEmpty();
            }
            assertThat(resume(port, "red", "red", true).header("tls")).contains("resumed=false");
            assertThat(resume(port, "red", "red", false).header("tls")).contains("resumed=true");
        }
    }

    private static String ssl(String name) {
        return new SelfSignedKeys(folder).pair("server")
                + (name.equals("open") ? "" : ", client-ca-file: " + file(name, "crt"));
    }

    /** Shakes hands with the host {@code name}, and shows the certificate of that name if there is one. */
    private static Reply ask(Protocol protocol, String name, String host, String path) {
        String authority = name + ".test:" + PORT;
        var options = new ArrayList<>(List.of("-k", "--resolve", authority + ":127.0.0.1", "-H", "host: " + host));
        if (!name.equals("open")) options.addAll(List.of("--cert", file(name, "crt"), "--key", file(name, "key")));
        return Curl.get(protocol, "https://" + authority + path, options.toArray(String[]::new));
    }

    /** Asks the host {@code name}, and offers the ticket that is kept as {@code session}. */
    private static Reply resume(int port, String session, String name, boolean certified) {
        var options = new ArrayList<>(
                List.of("--session-file=" + file(session, "session"), "--tp-file=" + file(session, "parameters")));
        if (certified && !name.equals("open")) {
            options.addAll(List.of("--cert=" + file(name, "crt"), "--key=" + file(name, "key")));
        }
        return Ngtcp2.get("https://" + ALIASES.get(name) + ":" + port + "/", options.toArray(String[]::new));
    }

    private static String file(String name, String extension) {
        return folder.resolve(name + "." + extension).toString();
    }
}
