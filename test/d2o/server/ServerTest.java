package d2o.server;

import static d2o.server.ProbeServer.HOSTS;
import static d2o.server.ProbeServer.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.config.ConfigError;
import d2o.config.Scope;
import d2o.config.yaml.ConfigFile;
import d2o.core.service.Service;
import d2o.loop.Platform;
import d2o.testing.Await;
import d2o.testing.Certificates;
import d2o.testing.Curl;
import d2o.testing.EveryProtocol;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ServerTest {
    @EveryProtocol
    void closingLetsAnOpenRequestFinishBeforeTheServicesClose(Protocol protocol) {
        var files = Certificates.localhost();
        String tls = "listen: {host: 127.0.0.1, port: 0, ssl: {certificate-file: %s, key-file: %s}}\n"
                .formatted(files.certificate(), files.key());
        try (var probe = new ProbeServer(LOOPBACK + tls + tls.replace("ssl:", "type: quic, ssl:") + HOSTS);
                var idle = probe.connect();
                var silent = RawConnection.to(probe.port(1))) {
            String url = protocol.scheme() + "://127.0.0.1:" + probe.port(protocol.listener()) + "/hold";
            var reply = CompletableFuture.supplyAsync(() -> Curl.get(protocol, url), Thread::startVirtualThread);
            probe.awaitHeld();
            var closing = CompletableFuture.runAsync(probe::close, Thread::startVirtualThread);

            assertThat(idle.isClosedByPeer()).isTrue();
            assertThat(silent.isClosedByPeer()).isTrue();
            assertThat(Programs.isListening(probe.port())).isFalse();
            assertThat(probe.serviceEvents).containsExactly("start");

            probe.release();
            assertThat(reply.join().body()).isEqualTo("released");
            closing.join();
            assertThat(probe.serviceEvents).containsExactly("start", "close");
            assertThat(probe.log).isEmpty();
        }
    }

    @Test
    void closingGivesUpOnARequestAtTheDeadline() {
        try (var probe = new ProbeServer("http2-graceful-shutdown-timeout: 0.1\n" + LOOPBACK + HOSTS);
                var connection = RawConnection.to(probe.port())) {
            connection.send(ProbeServer.get("/hold", "default"));
            probe.awaitHeld();
            probe.close();
            assertThat(connection.readToEnd()).isEmpty();
            assertThat(probe.log).containsExactly("closing the connections that did not finish in time: 1");
        }
    }

    @Test
    void leavesNoThreadAfterClosingOrAfterAFailedStart() {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        try (var probe = new ProbeServer("num-threads: 2\n" + LOOPBACK + HOSTS)) {
            probe.connect().close();
        }
        int port = Programs.freePort();
        Scope failing = ConfigFile.parse(
                "test.conf",
                "listen: {host: 127.0.0.1, port: %d}\nhosts: {a: {paths: {/: {}}}}".formatted(port),
                Features.ALL);
        failing.services().add(new Service() {
            @Override
            public void start(Platform platform) {
                throw new ConfigError(null, "no start");
            }
        });
        assertThatThrownBy(() -> Server.start(failing, _ -> {})).hasMessage("no start");
        assertThat(Programs.isListening(port)).isFalse();
        Await.until(
                "the threads to end",
                () -> Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().startsWith("d2o-") && !before.contains(thread)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"io_uring", "epoll", "nio"})
    void acceptingPausesAtTheLimitAndLosesNoClient(String backend) {
        try (var probe = new ProbeServer("max-connections: 2\nio-backend: " + backend + "\n" + LOOPBACK + HOSTS);
                var staying = probe.connect()) {
            var leaving = probe.connect();
            List<RawConnection> waiting = new ArrayList<>();
            for (int i = 0; i < 30; i++) {
                waiting.add(RawConnection.to(probe.port()));
                waiting.getLast().send(ProbeServer.get("/", "default"));
            }
            staying.send(ProbeServer.get("/", "default"));
            staying.readReply();
            assertThat(probe.counter("num-sessions")).isEqualTo(2);

            leaving.close();
            for (var connection : waiting) {
                assertThat(connection.readReply().status()).isEqualTo(200);
                assertThat(probe.counter("connections")).isEqualTo(2);
                connection.close();
            }
            probe.awaitCounter("connections", 1);
            assertThat(probe.counter("num-sessions")).isEqualTo(32);
            assertThat(probe.counter("max-connections")).isEqualTo(2);
        }
    }

    @Test
    void ioUringLoopsShutDownWithoutCorruptingTheHeap() {
        for (int i = 0; i < 50; i++) {
            try (var probe = new ProbeServer("io-backend: io_uring\n" + LOOPBACK + HOSTS)) {
                probe.connect().close();
                assertThat(probe.counter("num-sessions")).isEqualTo(1);
            }
        }
    }

    @Test
    void theDefaultLimitFollowsTheDescriptorLimit() {
        long descriptors =
                Long.parseLong(Programs.run("sh", "-c", "ulimit -n").orFail().strip());
        try (var probe = new ProbeServer(LOOPBACK + HOSTS)) {
            assertThat(probe.counter("max-connections")).isEqualTo(descriptors / 2);
        }
    }

    @Test
    void spreadsConnectionsOverTheLoopsThatAreNotStuck() {
        try (var probe = new ProbeServer("num-threads: 3\n" + LOOPBACK + HOSTS)) {
            probe.server.platform().loops().get(1).setStuck(true);
            List<RawConnection> open = new ArrayList<>();
            List<String> loops = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                open.add(RawConnection.to(probe.port()));
                open.getLast().send(ProbeServer.get("/", "default"));
                loops.add(open.getLast().readReply().header("loop"));
            }
            assertThat(loops).containsExactlyInAnyOrder("0", "0", "0", "2", "2", "2");
            open.forEach(RawConnection::close);
        }
    }

    @Test
    void turnsClientsAwayWhenEveryLoopIsStuck() {
        try (var probe = new ProbeServer(LOOPBACK + HOSTS)) {
            probe.server.platform().loops().getFirst().setStuck(true);
            try (var connection = RawConnection.to(probe.port())) {
                assertThat(connection.isClosedByPeer()).isTrue();
            }
        }
    }
}
