package d2o.server.connection;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.server.ProbeServer;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import java.util.HexFormat;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ProxyProtocolTest {
    private static final String PLAIN = "listen: {host: 127.0.0.1, port: 0, proxy-protocol: ON}\n";
    private static final String REQUEST = ProbeServer.get("/", "default");

    @AutoClose
    static final ProbeServer PROBE = new ProbeServer(PLAIN
            + ProbeServer.HOSTS
            + "listen: {host: 127.0.0.1, port: 0, proxy-protocol: ON, ssl: {certificate-file: %s, key-file: %s}}\n"
                    .formatted(
                            Certificates.localhost().certificate(),
                            Certificates.localhost().key())
            + ProbeServer.LOOPBACK);

    @ParameterizedTest
    @EnumSource(names = "H3", mode = EnumSource.Mode.EXCLUDE)
    void theHeaderIsOptional(Protocol protocol) {
        String url = protocol.scheme() + "://127.0.0.1:" + PROBE.port(protocol.isTls() ? 1 : 0) + "/";
        assertThat(Curl.get(protocol, url).body()).isEqualTo("default");
        assertThat(Curl.get(protocol, url, "--haproxy-protocol").body()).isEqualTo("default");
        assertThat(PROBE.log).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            PROXY TCP4 203.0.113.7 198.51.100.1 1234 443      | host=203.0.113.7, port=1234 | host=198.51.100.1, port=443
            PROXY TCP6 2001:DB8:0::7 2001:db8::1 1234 443     | host=2001:db8::7, port=1234 | host=2001:db8::1, port=443
            PROXY UNKNOWN                                     | host=127.0.0.1              | host=127.0.0.1
            """)
    void takesTheAddressesFromTheLine(String line, String remote, String local) {
        try (var whole = RawConnection.to(PROBE.port());
                var dribbled = RawConnection.to(PROBE.port())) {
            whole.send(line + "\r\n" + REQUEST + REQUEST);
            (line + "\r\n" + REQUEST).chars().forEach(c -> dribbled.send(Character.toString(c)));
            assertThat(whole.readReply().header("remote")).contains(remote);
            assertThat(whole.readReply().header("local")).contains(local);
            assertThat(dribbled.readReply().header("remote")).contains(remote);
        }
    }

    @Test
    void readsVersion2() {
        try (var connection = RawConnection.to(PROBE.port())) {
            connection.send(
                    HexFormat.of().parseHex("0d0a0d0a000d0a515549540a" + "2111000c" + "cb007107c633640104d201bb"));
            connection.send(REQUEST);
            assertThat(connection.readReply().header("remote")).contains("host=203.0.113.7, port=1234");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "PROXY TCP4 example.com 198.51.100.1 1 2",
                "PROXY TCP4 203.0.113.7",
                "PROXY TCP4 1.1.1.1 1.1.1.1 99999 1"
            })
    void aMalformedLineEndsTheConnection(String line) {
        try (var connection = RawConnection.to(PROBE.port())) {
            connection.send(line + "\r\n" + REQUEST);
            assertThat(connection.readToEnd()).isEmpty();
        }
    }

    @Test
    void otherListenersDoNotBelieveIt() {
        try (var connection = RawConnection.to(PROBE.port(2))) {
            connection.send("PROXY TCP4 203.0.113.7 198.51.100.1 1234 443\r\n" + REQUEST);
            assertThat(connection.readReply().status()).isEqualTo(400);
        }
    }

    @Test
    void anUnfinishedLineRunsIntoTheHandshakeTimeout() {
        try (var probe = new ProbeServer("handshake-timeout: 0.1\n" + PLAIN + ProbeServer.HOSTS);
                var connection = RawConnection.to(probe.port())) {
            connection.send("PROXY TCP4 203.0.113.7 ");
            assertThat(connection.isClosedByPeer()).isTrue();
        }
    }
}
