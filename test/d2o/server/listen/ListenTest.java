package d2o.server.listen;

import static d2o.server.ProbeServer.HOSTS;
import static d2o.server.ProbeServer.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.config.yaml.ConfigFile;
import d2o.server.Features;
import d2o.server.ProbeServer;
import d2o.testing.Curl;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.Reply;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ListenTest {
    @ParameterizedTest
    @ValueSource(strings = {"io_uring", "epoll", "nio"})
    void servesBothFamiliesUnlessTheHostNamesOne(String backend) {
        String listen = "listen: [0, {host: 0.0.0.0, port: 0}, {host: '::', port: 0}]\n";
        try (var probe = new ProbeServer("io-backend: " + backend + "\n" + listen + HOSTS)) {
            assertThat(get("127.0.0.1", probe.port(0)).header("remote")).contains("host=127.0.0.1,");
            assertThat(get("[::1]", probe.port(0)).header("remote")).contains("host=::1,");
            assertThat(get("127.0.0.1", probe.port(1)).body()).isEqualTo("default");
            assertThat(get("[::1]", probe.port(1)).exitCode()).isNotZero();
            assertThat(get("[::1]", probe.port(2)).body()).isEqualTo("default");
            assertThat(get("127.0.0.1", probe.port(2)).exitCode()).isNotZero();
            assertThat(probe.counter("listeners")).isEqualTo(3);
        }
    }

    @ParameterizedTest
    @CsvSource({"8080, 127.0.0.1, true", "8080, 192.0.2.1, false", "'{host: localhost, port: 8080}', '::1', false"})
    void warnsOfAHostOnLoopbackThatTheTopLevelListenMakesPublic(String topLevel, String own, boolean warns) {
        String yaml = """
                hosts:
                  admin: {listen: {host: "%s", port: 9100}, paths: {/: {metrics: ON}}}
                listen: %s
                """.formatted(own, topLevel);
        assertThat(ConfigFile.parse("a.conf", yaml, Features.ALL).notices())
                .hasSize(warns ? 1 : 0)
                .allMatch(notice -> notice.startsWith("a.conf:2: warning: the top-level listen on 8080 also serves"));
    }

    @Test
    void oneHostMayTakeAllAddressesWhileAnotherNamesAFamily() {
        int port = Programs.freePort();
        try (var _ = new ProbeServer("""
                hosts:
                  four: {listen: {host: 0.0.0.0, port: %d}, paths: {/: {probe: four}}}
                  both: {listen: %<d, paths: {/: {probe: both}}}
                """.formatted(port))) {
            assertThat(get("127.0.0.1", port, "-H", "Host: four").body()).isEqualTo("four");
            assertThat(get("127.0.0.1", port, "-H", "Host: both").body()).isEqualTo("both");
            assertThat(get("[::1]", port, "-H", "Host: four").body()).isEqualTo("both");
        }
    }

    @Test
    void anAddressServesTheHostsThatDeclaredIt() {
        try (var probe = new ProbeServer(LOOPBACK + """
                hosts:
                  a: {paths: {/: {probe: a}}}
                  b: {listen: {host: 127.0.0.1, port: %d}, paths: {/: {probe: b}}}
                  c: {listen: {host: 127.0.0.1, port: %<d}, paths: {/: {probe: c}}}
                """.formatted(Programs.freePort()))) {
            assertThat(probe.server.addresses()).hasSize(2);
            assertThat(get("127.0.0.1", probe.port(0), "-H", "Host: other").body())
                    .isEqualTo("a");
            assertThat(get("127.0.0.1", probe.port(0), "-H", "Host: c").body()).isEqualTo("c");
            assertThat(get("127.0.0.1", probe.port(1), "-H", "Host: c").body()).isEqualTo("c");
            assertThat(get("127.0.0.1", probe.port(1), "-H", "Host: a").body()).isEqualTo("b");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"io_uring", "epoll", "nio"})
    void aBusyPortIsAConfigErrorAndLeavesNothingOpen(String backend) throws IOException {
        int free = Programs.freePort();
        try (var busy = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String config = """
                    listen: {host: 127.0.0.1, port: %d}
                    listen:
                      host: 127.0.0.1
                      port: %d
                    io-backend: %s
                    """.formatted(free, busy.getLocalPort(), backend) + HOSTS;
            ProbeServer.check(config);
            assertThatThrownBy(() -> new ProbeServer(config))
                    .isInstanceOf(ConfigError.class)
                    .hasMessage("""
                    test.conf:4:9: listen: cannot listen on 127.0.0.1:%d: Address already in use
                        4 |   port: %<d
                          |         ^^^^^""".formatted(busy.getLocalPort()));
        }
        assertThat(Programs.isListening(free)).isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            http                                    | 1:9: listen: expected a whole number between 0 and 65535, got "http"
            65536                                   | between 0 and 65535
            []                                      | the list is empty
            {host: 127.0.0.1}                       | the attribute "port" is missing
            {port: 1, hots: a}                      | did you mean "host"?
            {port: 1, host: ''}                     | expected an address or a host name
            {port: 1, type: udp}                    | expected one of tcp, unix
            {port: 1, type: quic}                   | QUIC needs "ssl"
            {port: 1, quic: {}}                     | QUIC needs "ssl"
            {port: 1, type: tcp, quic: {}}          | "quic" needs "type: quic"
            {port: 1, owner: root}                  | "owner" needs "type: unix"
            {port: a, type: unix, permission: 999}  | expected an octal mode such as 660
            {port: a, type: unix, owner: no-one}    | there is no user named "no-one"
            {port: a, type: unix, group: no-one}    | there is no group named "no-one"
            [1, {port: 1, proxy-protocol: ON}]      | port 1 cannot be used both with and without "proxy-protocol"
            """)
    void explainsABadValue(String value, String message) {
        assertThatThrownBy(() -> ProbeServer.check("listen: " + value + "\n" + HOSTS))
                .isInstanceOf(ConfigError.class)
                .hasMessageContaining(message);
    }

    @Test
    void everyHostMustListenSomewhere() {
        assertThatThrownBy(() -> ProbeServer.check(HOSTS)).hasMessageContaining("the host \"default\" listens nowhere");
    }

    private static Reply get(String host, int port, String... arguments) {
        return Curl.get(Protocol.HTTP1, "http://" + host + ":" + port + "/", arguments);
    }
}
