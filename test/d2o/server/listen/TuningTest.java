package d2o.server.listen;

import static d2o.server.ProbeServer.HOSTS;
import static d2o.server.ProbeServer.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import d2o.server.ProbeServer;
import d2o.testing.Programs;
import d2o.testing.RawConnection;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TuningTest {
    @Test
    void theSoftLimitClosesTheOldestIdleConnectionsAndNoMore() {
        String limits = "soft-connection-limit: 2\nsoft-connection-limit.min-age: 0\nhttp1-request-timeout: 600\n";
        try (var probe = new ProbeServer(limits + LOOPBACK + HOSTS);
                var busy = RawConnection.to(probe.port())) {
            busy.send(ProbeServer.get("/hold", "default"));
            probe.awaitHeld();
            try (var older = probe.connect();
                    var newer = probe.connect()) {
                assertThat(older.isClosedByPeer()).isTrue();
                newer.send(ProbeServer.get("/", "default"));
                assertThat(newer.readReply().status()).isEqualTo(200);
                assertThat(probe.counter("connections.idle-closed")).isEqualTo(1);
            }
            probe.release();
            assertThat(busy.readReply().body()).isEqualTo("released");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"io_uring", "epoll", "nio"})
    void reusePortLetsASuccessorStartFirst(String backend) {
        String config = "tcp-reuseport: ON\nio-backend: %s\nlisten: {host: 127.0.0.1, port: %d}\n"
                        .formatted(backend, Programs.freePort())
                + HOSTS;
        try (var former = new ProbeServer(config);
                var successor = new ProbeServer(config)) {
            former.close();
            successor.connect().close();
            assertThat(successor.counter("num-sessions")).isEqualTo(1);
        }
    }

    @Test
    void setsTheSocketsBuffers() {
        try (var probe = new ProbeServer("listen: {host: 127.0.0.1, port: 0, sndbuf: 11000, rcvbuf: 12000}\n" + HOSTS);
                var _ = probe.connect()) {
            // Linux doubles both sizes, to make room for its own records.
            assertThat(Programs.run("ss", "-tmn", "state", "established", "sport = :" + probe.port())
                            .orFail())
                    .contains("tb22000", "rb24000");
        }
    }

    @Test
    void pinsEachLoopToItsCpu() throws IOException {
        String cpu = allowedCpus().split("[-,]")[0];
        try (var probe = new ProbeServer("num-threads: [%s, %<s-%<s]\n".formatted(cpu) + LOOPBACK + HOSTS)) {
            assertThat(probe.server.platform().loops())
                    .map(loop -> loop.eventLoop()
                            .submit(TuningTest::allowedCpus)
                            .syncUninterruptibly()
                            .getNow())
                    .containsExactly(cpu, cpu);
        }
        assertThatThrownBy(() -> new ProbeServer("num-threads: [1023]\n" + LOOPBACK + HOSTS))
                .hasMessageContaining("1:15: num-threads: cannot run on CPU 1023: Invalid argument");
        assertThatThrownBy(() -> ProbeServer.check("num-threads: [3-1]\n" + LOOPBACK + HOSTS))
                .hasMessageContaining("rising order");
    }

    private static String allowedCpus() throws IOException {
        return Files.readString(Path.of("/proc/thread-self/status"))
                .replaceFirst("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1");
    }
}
