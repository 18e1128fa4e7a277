package d2o.server.quic;

import static d2o.testing.Protocol.H2;
import static d2o.testing.Protocol.H3;
import static d2o.testing.Protocol.HTTP1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.server.ProbeServer;
import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.Example;
import d2o.testing.Launcher;
import d2o.testing.Ngtcp2;
import d2o.testing.Programs;
import d2o.testing.Reply;
import d2o.testing.Scratch;
import d2o.testing.TestServer;
import d2o.tls.SelfSignedKeys;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.internal.tcnative.SSL;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** QUIC listeners, as curl and ngtcp2's client meet them. */
class QuicTest {
    private static final String SSL = "certificate-file: %s, key-file: %s"
            .formatted(
                    Certificates.localhost().certificate(),
                    Certificates.localhost().key());

    @TempDir
    static Path folder;

    static SelfSignedKeys keys;

    @BeforeAll
    static void makeFiles() {
        keys = new SelfSignedKeys(folder);
        keys.issue("open", SelfSignedKeys.RSA, "open.test");
        keys.issue("closed", SelfSignedKeys.EC, "closed.test");
        keys.issue("friend", SelfSignedKeys.EC, "friend.test");
    }

    @ParameterizedTest
    @ValueSource(strings = {"epoll", "io_uring", "nio"})
    void servesBothFamiliesOnEveryBackend(String backend) {
        String listens = quic("host: 127.0.0.1") + quic("host: '::1'") + quic("host: 0.0.0.0") + quic("sndbuf: 0");
        try (var probe = new ProbeServer(listens + ProbeServer.HOSTS + "num-threads: 2\nio-backend: " + backend)) {
            assertThat(remoteSeenFrom("127.0.0.1", probe.port(0))).contains("host=127.0.0.1,");
            assertThat(remoteSeenFrom("[::1]", probe.port(1))).contains("host=::1,");
            assertThat(remoteSeenFrom("127.0.0.1", probe.port(2))).contains("host=127.0.0.1,");
            assertThat(remoteSeenFrom("127.0.0.1", probe.port(3))).contains("host=127.0.0.1,");
            assertThat(remoteSeenFrom("[::1]", probe.port(3))).contains("host=::1,");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"io-backend: epoll", "io-backend: io_uring", "io-backend: nio", "http3-gso: OFF"})
    void sendsALargeFileWholeWithAndWithoutSegmentation(String setting) throws IOException {
        byte[] content = new byte[1_000_000];
        new Random(1).nextBytes(content);
        Path file = Files.write(folder.resolve("large"), content);
        String hosts = "hosts: {default: {paths: {/: {file.file: '%s'}}}}\n".formatted(file);
        try (var probe = new ProbeServer(quic("host: 127.0.0.1") + hosts + setting)) {
            assertThat(Curl.get(H3, url(probe)).bytes()).isEqualTo(content);
        }
    }

    @Test
    void usesEveryLoopAndFollowsAClientToANewPort() {
        try (var probe = new ProbeServer(quic("host: 127.0.0.1") + ProbeServer.HOSTS + "num-threads: 3")) {
            Set<String> loops = new HashSet<>();
            Await.until("a reply from each loop", () -> {
                Reply reply =
                        Ngtcp2.get(url(probe), "--change-local-addr=10ms", "--nat-rebinding", "--delay-stream=100ms");
                assertThat(reply.body()).as("%s", reply).isEqualTo("default");
                loops.add(reply.header("loop"));
                return loops.size() == 3;
            });
            assertThat(probe.log).isEmpty();
        }
    }

    @Test
    void aBusyPortIsAnErrorAndAClosedOneIsFree() {
        String rest = ProbeServer.HOSTS + "num-threads: 2";
        String again;
        try (var probe = new ProbeServer(quic("host: 127.0.0.1") + rest)) {
            again = quic("host: 127.0.0.1").replace("port: 0", "port: " + probe.port()) + rest;
            assertThatThrownBy(() -> new ProbeServer(again)).hasMessageContaining("(UDP): Address already in use");
        }
        try (var probe = new ProbeServer(again)) {
            assertThat(Curl.get(H3, url(probe)).body()).isEqualTo("default");
        }
    }

    @Test
    void choosesTheCertificateAndItsDemandsByName() {
        int port = Programs.freePort();
        String host =
                "  %s.test:\n    listen: {host: 127.0.0.1, port: %d, type: quic, ssl: {%s}}\n    paths: {/: {probe: %1$s}}\n";
        String open = host.formatted("open", port, keys.pair("open"));
        String closed = host.formatted("closed", port, keys.pair("closed") + ", client-ca-file: " + file("friend.crt"));
        for (String hosts : List.of(open + closed, closed + open)) {
            try (var _ = new ProbeServer("hosts:\n" + hosts)) {
                assertThat(ask("open", port).header("tls")).contains("serverName=open.test", "applicationProtocol=h3");
                assertThat(ask("closed", port).status()).isZero();
                assertThat(ask("closed", port, "--cert", file("open.crt"), "--key", file("open.key"))
                                .status())
                        .isZero();
                assertThat(ask("closed", port, "--cert", file("friend.crt"), "--key", file("friend.key"))
                                .body())
                        .isEqualTo("closed");
                assertThat(Curl.get(H3, "https://127.0.0.1:" + port + "/", "-k").body())
                        .isEqualTo(hosts.startsWith(open) ? "open" : "");
            }
        }
    }

    @Test
    void resumesASessionButTakesNoEarlyData() {
        try (var probe = new ProbeServer(quic("host: 127.0.0.1") + ProbeServer.HOSTS)) {
            String[] session = {"--session-file=" + file("session"), "--tp-file=" + file("parameters")};
            assertThat(Ngtcp2.get(url(probe), session).header("tls")).contains("version=TLSv1.3", "resumed=false");
            assertThat(Ngtcp2.run(url(probe), session)).contains("resumed=true").doesNotContainPattern("rx .* 0RTT");
            assertThat(probe.counter("quic.handshake.resume")).isOne();
        }
    }

    @Test
    void asksForProofOfAddressWhenToldTo() {
        try (var probe = new ProbeServer(quic("host: 127.0.0.1, quic: {retry: ON}") + ProbeServer.HOSTS)) {
            assertThat(Ngtcp2.run(url(probe))).contains("type=Retry", "[:status: 200]");
            assertThat(Curl.get(H3, url(probe)).body()).isEqualTo("default");
        }
    }

    @Test
    void asksForProofOnceManyHandshakesHang() {
        try (var probe = new ProbeServer(
                quic("host: 127.0.0.1") + ProbeServer.HOSTS + "handshake-timeout: 0\nhttp3-idle-timeout: 0")) {
            assertThat(Ngtcp2.run(url(probe))).contains("[:status: 200]").doesNotContain("type=Retry");
            // These clients hear nothing, and so never finish.
            Await.until("the first Retry", () -> {
                long before = probe.counter("num-sessions") + probe.counter("quic.retries");
                try (var _ = Ngtcp2.start(url(probe), "--quiet", "--rx-loss=1", "--timeout=5m")) {
                    Await.until(
                            "a first packet",
                            () -> probe.counter("num-sessions") + probe.counter("quic.retries") > before);
                }
                return probe.counter("quic.retries") > 0;
            });
            assertThat(Ngtcp2.run(url(probe))).contains("type=Retry", "[:status: 200]");
            assertThat(probe.counter("quic.connections")).isLessThanOrEqualTo(65);
        }
    }

    @Test
    void dropsAHandshakeThatHangs() {
        try (var probe = new ProbeServer(
                        quic("host: 127.0.0.1") + ProbeServer.HOSTS + "handshake-timeout: 1\nhttp3-idle-timeout: 0");
                var _ = Ngtcp2.start(url(probe), "--quiet", "--rx-loss=1")) {
            Await.until("the handshake to be dropped", () -> probe.counter("quic.handshake-errors") > 0);
            assertThat(probe.log).isEmpty();
        }
    }

    @Test
    void aTokenHoldsOnlyForItsAddressItsServerAndItsOwnBytes() {
        var tokens = new RetryTokens(() -> true, () -> true);
        var client = new InetSocketAddress("127.0.0.1", 1000);
        ByteBuf token =
                Unpooled.wrappedBuffer(new byte[tokens.maxTokenLength()]).clear();
        ByteBuf firstId = Unpooled.wrappedBuffer(new byte[] {1, 2, 3, 4, 5, 6, 7, 8});
        tokens.writeToken(token, firstId, client);
        assertThat(token.slice().skipBytes(tokens.validateToken(token, client))).isEqualTo(firstId);
        assertThat(tokens.validateToken(token, new InetSocketAddress("127.0.0.2", 1000)))
                .isNegative();
        assertThat(tokens.validateToken(token, new InetSocketAddress("127.0.0.1", 1001)))
                .isNegative();
        assertThat(new RetryTokens(() -> true, () -> true).validateToken(token, client))
                .isNegative();
        for (int i = 0; i < token.readableBytes(); i++) {
            ByteBuf changed =
                    Unpooled.wrappedBuffer(ByteBufUtil.getBytes(token)).setByte(i, ~token.getByte(i));
            assertThat(tokens.validateToken(changed, client)).isNegative();
            assertThat(tokens.validateToken(token.slice(0, i), client)).isNegative();
        }
    }

    @Test
    void neverAnswersAFirstPacketThatIsShort() throws IOException {
        try (var probe = new ProbeServer(quic("host: 127.0.0.1, quic: {retry: ON}") + ProbeServer.HOSTS);
                var socket = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            socket.connect(InetAddress.getLoopbackAddress(), probe.port());
            socket.setSoTimeout((int) Await.LIMIT.toMillis());
            for (int size : new int[] {0, 1, 30, 1199, 1200}) {
                // An Initial packet of version 1, whose sender's connection ID is its size.
                ByteBuffer packet = ByteBuffer.allocate(1200).put((byte) 0xc0).putInt(1);
                packet.put((byte) 8).putLong(7).put((byte) 4).putInt(size);
                socket.send(new DatagramPacket(packet.array(), size));
            }
            var answer = new DatagramPacket(new byte[1500], 1500);
            socket.receive(answer);
            assertThat(ByteBuffer.wrap(answer.getData()).getInt(6)).isEqualTo(1200);
            assertThat(probe.counter("num-sessions")).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"max-quic-connections", "max-connections"})
    void aClientOverTheLimitWaitsItsTurn(String limit) {
        try (var probe = new ProbeServer(quic("host: 127.0.0.1") + ProbeServer.HOSTS + limit + ": 1");
                var first = Ngtcp2.start(url(probe) + "hold", "--quiet")) {
            probe.awaitHeld();
            try (var second = Ngtcp2.start(url(probe), "--handshake-timeout=60s", "--initial-rtt=20ms")) {
                second.awaitOutput("type=Retry");
                assertThat(probe.counter("num-sessions")).isOne();
                probe.release();
                assertThat(first.awaitExit()).isZero();
                second.awaitOutput("[:status: 200]");
            }
        }
    }

    @Test
    void advertisesEachHostsOwnPortOverTlsOnly() {
        int port = Programs.freePort();
        try (var server = TestServer.withHosts("", """
                plain.test: {paths: {/: {redirect: /x}, /inner: {redirect: {url: "https://fast.test/", status: 302, internal: YES}}}}
                fast.test:
                  listen: {host: 127.0.0.1, port: %d, type: quic, ssl: {%s}}
                  paths: {/: {file.file: pom.xml}, /own: {redirect: /x, header.set: "alt-svc: clear"}}
                """.formatted(port, SSL))) {
            String[] fast = {"-H", "Host: fast.test"};
            assertThat(server.get(H2, "/", fast).headers("alt-svc")).containsExactly("h3=\":" + port + '"');
            assertThat(server.get(H2, "/own", fast).headers("alt-svc")).containsExactly("clear");
            assertThat(server.get(HTTP1, "/", fast).headers("alt-svc")).isEmpty();
            assertThat(server.get(H2, "/").headers("alt-svc")).isEmpty();
            assertThat(server.get(H2, "/inner").headers("alt-svc")).isEmpty();
        }
    }

    @Test
    void theExampleLeadsAClientFromTcpToQuic() {
        var files = Certificates.localhost();
        try (var server = Example.named("http3").withCertificates(files).start()) {
            String url = "https://127.0.0.1:" + server.port() + "/";
            Reply overTcp = Curl.get(H2, url);
            assertThat(overTcp.body()).isEqualTo("HTTP/2\n");
            assertThat(overTcp.header("alt-svc")).isEqualTo("h3=\":" + server.port() + '"');
            assertThat(Curl.get(H3, url).body()).isEqualTo("HTTP/3\n");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            proxy-protocol: ON   | neverbleed: OFF      | "proxy-protocol" does not go with QUIC
            quic: {retry: maybe} | neverbleed: OFF      | got "maybe"
            host: 127.0.0.1      | max-version: TLSv1.2 | QUIC needs TLSv1.3
            """)
    void explainsABadListener(String attribute, String sslAttribute, String message) {
        assertThatThrownBy(() ->
                        ProbeServer.check(quic(attribute).replace(SSL, SSL + ", " + sslAttribute) + ProbeServer.HOSTS))
                .isInstanceOf(ConfigError.class)
                .hasMessageContaining(message);
    }

    @Test
    void saysSoWhereTheNativeLibraryIsMissing() {
        try (var scratch = Scratch.create()) {
            Path config =
                    scratch.write("h2o.conf", quic("host: 127.0.0.1") + "hosts: {a: {paths: {/: {redirect: /x}}}}");
            ProcessBuilder command = Launcher.command("-t", "-c", config.toString());
            command.environment().merge("JAVA_OPTS", "-Dos.arch=riscv64", (others, arch) -> others + " " + arch);
            Programs.Result result = Programs.run(command);
            assertThat(result.exitCode()).isNotZero();
            assertThat(result.stderr()).contains("cannot load the native QUIC library on Linux riscv64", "HTTP/2");
        }
    }

    private static String quic(String attributes) {
        return "listen: {port: 0, type: quic, %s, ssl: {%s}}\n".formatted(attributes, SSL);
    }

    private static String url(ProbeServer probe) {
        return "https://127.0.0.1:" + probe.port() + "/";
    }

    private static String file(String name) {
        return folder.resolve(name).toString();
    }

    private static String remoteSeenFrom(String host, int port) {
        return Curl.get(H3, "https://" + host + ":" + port + "/").header("remote");
    }

    /** Trusts only the certificate that is named after the host. */
    private static Reply ask(String name, int port, String... more) {
        String authority = name + ".test:" + port;
        Stream<String> own = Stream.of(
                "-H",
                "Host: " + name + ".test",
                "--resolve",
                authority + ":127.0.0.1",
                "--cacert",
                file(name + ".crt"));
        return Curl.get(
                H3,
                "https://" + authority + "/",
                Stream.concat(Stream.of(more), own).toArray(String[]::new));
    }
}
