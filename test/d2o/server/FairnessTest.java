package d2o.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonParser;
import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.HealthProbe;
import d2o.testing.MockBackend;
import d2o.testing.Ngtcp2;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import d2o.testing.Scratch;
import d2o.testing.ServerProcess;
import d2o.testing.Unchecked;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No backend, client or reader of output takes what the others need. A healthy path is probed throughout. */
class FairnessTest {
    private static final int BACKEND_CONNECTIONS = 200;
    private static final int PER_ADDRESS = 170;
    private static final String PROBER = "127.0.0.9";
    private static final int BALANCED_PORT = Programs.freePort();
    private static final int QUIC_PORT = Programs.freePort();

    @AutoClose
    private static final Scratch FOLDER = Scratch.create();

    @AutoClose
    private static final MockBackend HEALTHY =
            MockBackend.answering("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok");

    /** The kernel accepts its connections, and nobody reads them. */
    @AutoClose
    private static final ServerSocket STALLED =
            Unchecked.get(() -> new ServerSocket(0, 4096, InetAddress.getLoopbackAddress()));

    @AutoClose
    private static final ServerProcess SERVER = start();

    private final List<RawConnection> opened = new ArrayList<>();
    private HealthProbe probe;

    private static ServerProcess start() {
        Certificates certificates = Certificates.localhost();
        String global = """
                listen: {host: 127.0.0.1, port: %d, proxy-protocol: ON}
                listen: {host: 127.0.0.1, port: %d, type: quic, ssl: {certificate-file: %s, key-file: %s}}
                proxy.max-connections: %d
                proxy.timeout.io: 600000
                http1-request-timeout: 600
                max-connections-per-address: %d
                max-connections-per-address.exempt: [%s]
                trusted-proxies: [198.51.100.1]
                error-log.emit-request-errors: OFF
                """.formatted(
                        BALANCED_PORT,
                        QUIC_PORT,
                        certificates.certificate(),
                        certificates.key(),
                        BACKEND_CONNECTIONS,
                        PER_ADDRESS,
                        PROBER);
        // Both streams go to a pipe that the server itself holds open, and that nobody reads.
        Path pipe = FOLDER.resolve("output");
        Programs.run("mkfifo", pipe.toString()).orFail();
        var server = new ServerProcess(global, """
                /status: {status: ON}
                /healthy: {proxy.reverse.url: "%1$s"}
                /proxy: {proxy.reverse.url: "http://127.0.0.1:%2$d/"}
                /fastcgi: {fastcgi.connect: {host: 127.0.0.1, port: %2$d}, fastcgi.timeout.io: 600000}
                /script:
                  mruby.handler: |
                    ->(env) { http_request("http://127.0.0.1:%2$d/", timeout: 600).join; [399, {}, []] }
                /print:
                  mruby.handler: |
                    require "logger"
                    logger = Logger.new($stdout)
                    lambda do |env|
                      line = "x" * 100_000
                      100.times do
                        logger.info(line)
                        STDOUT.syswrite(line)
                        $stderr.puts(line)
                        warn(line)
                        java.lang.System.out.println(line)
                        java.lang.System.err.println(line)
                      end
                      [200, {}, ["printed #{$stdout.fileno} #{$stderr.fileno}"]]
                    end
                """.formatted(HEALTHY.url("/"), STALLED.getLocalPort()), command -> {
            command.command().addAll(0, List.of("sh", "-c", "exec \"$@\" 1<>\"$0\" 2>&1", pipe.toString()));
            return command;
        });
        Programs.awaitPort(server.port());
        return server;
    }

    @BeforeEach
    void startProbing() {
        probe = new HealthProbe(Duration.ofMillis(20), FairnessTest::assertHealthy);
    }

    @AfterEach
    void theProbeNeverFailed() {
        probe.close();
        opened.forEach(RawConnection::reset);
        Await.until("the clients to be gone", () -> counter("connections") == 1);
    }

    @ParameterizedTest
    @CsvSource({"/proxy, 160, status-errors.503", "/fastcgi, 10, status-errors.503", "/script, 4, status-errors.404"})
    void aStalledBackendLeavesConnectionsForTheOthers(String path, int clients, String refusals) {
        int streams = clients * 100;
        String url = "http://127.0.0.1:" + SERVER.port() + path;
        long surplus = counter(refusals) + streams - BACKEND_CONNECTIONS * 3 / 4;
        try (var _ = Programs.start("h2load", "-n" + streams, "-c" + clients, "-m100", url)) {
            Await.until("the surplus to be refused", () -> counter(refusals) >= surplus);
            assertHealthy();
        }
    }

    @Test
    void aReaderThatStopsHoldsUpNoLoop() {
        assertThat(SERVER.getFrom(PROBER, "/print").body()).isEqualTo("printed 1 2");
    }

    @Test
    void anAddressHasOneLimitForTcpAndQuic() {
        for (int i = 0; i < PER_ADDRESS; i++) assertServed(SERVER.connectFrom("127.0.0.1"));
        assertRefused(SERVER.connectFrom("127.0.0.1"));
        assertServed(SERVER.connectFrom("127.0.0.2"));
        String url = "https://127.0.0.1:" + QUIC_PORT + "/healthy";
        assertThat(Ngtcp2.run(url)).contains("CONNECTION_CLOSE").doesNotContain(":status:");

        opened.removeFirst().close();
        Await.until("room for one more", () -> Ngtcp2.run(url).contains("[:status: 200]"));
    }

    @ParameterizedTest
    @CsvSource({"TCP4 192.0.2.1 127.0.0.1, TCP4 192.0.2.2 127.0.0.1", "TCP6 2001:db8::%x ::1, TCP6 2001:db8:0:1::1 ::1"
    })
    void theAddressInAProxyHeaderCounts(String crowd, String neighbour) {
        for (int i = 1; i <= PER_ADDRESS; i++) assertServed(through(crowd.formatted(i)));
        long refused = counter("connections.address-refused");
        assertRefused(through(crowd.formatted(0xffff)));
        assertThat(counter("connections.address-refused")).isEqualTo(refused + 1);
        assertServed(through(neighbour));
    }

    @Test
    void trustedProxiesAndExemptClientsHaveNoLimit() {
        for (int i = 0; i <= PER_ADDRESS; i++) {
            assertServed(through("TCP4 198.51.100.1 127.0.0.1"));
            assertServed(SERVER.connectFrom(PROBER));
        }
    }

    private static void assertHealthy() {
        assertThat(SERVER.getFrom(PROBER, "/healthy").body()).isEqualTo("ok");
    }

    private static RawConnection through(String addresses) {
        RawConnection client = RawConnection.to(BALANCED_PORT);
        client.send("PROXY " + addresses + " 1000 80\r\n");
        return client;
    }

    private void assertServed(RawConnection client) {
        opened.add(client);
        client.send(ServerProcess.head("/absent"));
        assertThat(client.readReply().status()).isEqualTo(404);
    }

    private static void assertRefused(RawConnection client) {
        try (client) {
            client.awaitClose();
        }
    }

    private static long counter(String name) {
        JsonElement count = JsonParser.parseString(
                        SERVER.getFrom(PROBER, "/status/json?show=main,events").body())
                .getAsJsonObject()
                .get(name);
        return count == null ? 0 : count.getAsLong();
    }
}
