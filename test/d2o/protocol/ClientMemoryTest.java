package d2o.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.loop.MemoryBudget;
import d2o.protocol.http3.StreamClient;
import d2o.testing.Await;
import d2o.testing.EveryProtocol;
import d2o.testing.Protocol;
import d2o.testing.RawConnection;
import d2o.testing.TestServer;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The books of {@code max-client-memory}. {@link SmallHeapTest} shows that they keep a real heap from filling. */
class ClientMemoryTest {
    @AutoClose
    static final TestServer SERVER =
            TestServer.withPaths("max-client-memory: 1048576\nnum-threads: 4", "/: {redirect: /elsewhere}");

    @AfterEach
    void nothingStaysOnTheBooks() {
        Await.until(() -> held() + " bytes to be let go", () -> held() == 0);
    }

    @EveryProtocol
    void servesAClientThatStaysWithinIt(Protocol protocol) {
        assertThat(SERVER.get(protocol, "/", "--data", "x".repeat(50_000)).status())
                .isEqualTo(302);
    }

    @Test
    void aLoopMayUseWhatTheOthersLeave() {
        try (var client = RawConnection.to(SERVER.port())) {
            client.send("GET / HTTP/1.1\r\nhost: site\r\nfiller: " + "x".repeat(300_000));
            Await.until("the head to be counted", () -> held() >= 300_000);
            client.send("\r\n\r\n");
            assertThat(client.readReply().status()).isEqualTo(302);
        }
    }

    @Test
    void countsTheUnfinishedHeadsOfHttp3() {
        // A HEADERS frame that announces 65,536 bytes, and the first 60,000 of them.
        int[] unfinished = Arrays.copyOf(new int[] {0x01, 0x80, 0x01, 0x00, 0x00}, 60_000);
        try (var client = new StreamClient(SERVER)) {
            var calls = Stream.generate(client::open).limit(18).toList();
            calls.forEach(call -> call.sendRaw(unfinished));
            SERVER.awaitLog("max-client-memory is used up");
            client.awaitClosed();
        }
        assertThat(SERVER.get(Protocol.H3, "/").status()).isEqualTo(302);
    }

    private static long held() {
        return MemoryBudget.total(SERVER.server().platform());
    }
}
