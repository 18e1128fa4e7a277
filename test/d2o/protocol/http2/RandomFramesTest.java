package d2o.protocol.http2;

import static io.netty.handler.codec.http2.Http2CodecUtil.SETTINGS_INITIAL_WINDOW_SIZE;
import static io.netty.handler.codec.http2.Http2FrameTypes.GO_AWAY;
import static io.netty.handler.codec.http2.Http2FrameTypes.PRIORITY;
import static io.netty.handler.codec.http2.Http2FrameTypes.SETTINGS;
import static org.assertj.core.api.Assertions.assertThat;

import d2o.protocol.TransportFixture;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;

/** Requests, pushes, resets, windows and priorities in any order. Whatever was not cancelled must arrive whole. */
class RandomFramesTest {
    private static final int STEPS = 150;

    @AutoClose
    private static final TransportFixture SITE = new TransportFixture("http2-idle-timeout: 0");

    private final FrameClient client = SITE.connectHttp2();
    private final Map<Integer, Integer> expectedBytes = new HashMap<>();
    private final Map<Integer, Integer> uploadedBytes = new HashMap<>();
    private final Random random = new Random();
    private int lastId = -1;

    @RepeatedTest(20)
    void everyResponseArrivesWhole(RepetitionInfo repetition) {
        random.setSeed(repetition.getCurrentRepetition());
        try (client) {
            download();
            for (int step = 0; step < STEPS; step++) act(1 + 2 * random.nextInt(lastId / 2 + 1));
            List.copyOf(uploadedBytes.keySet()).forEach(this::endUpload);
            setInitialWindow(1 << 20);
            client.openWindow(0, 1 << 30);
            expectedBytes.forEach((id, bytes) ->
                    assertThat(client.body(id).length()).as("stream %d", id).isEqualTo(bytes));
            assertThat(client.frames(GO_AWAY)).isEmpty();
        }
        SITE.awaitAllEnded();
        assertThat(SITE.server.errorLog()).isEmpty();
    }

    private void act(int id) {
        switch (random.nextInt(12)) {
            case 0, 1 -> download();
            case 2 -> {
                lastId += 2;
                client.post(lastId, "/echo");
                uploadedBytes.put(lastId, 0);
            }
            case 3, 4 -> uploadedBytes.computeIfPresent(id, this::upload);
            case 5 -> endUpload(id);
            case 6 -> {
                client.cancel(id);
                expectedBytes.remove(id);
                uploadedBytes.remove(id);
            }
            case 7 -> client.openWindow(random.nextBoolean() ? 0 : id, 1 + random.nextInt(50_000));
            case 8 -> setInitialWindow(random.nextInt(3) * random.nextInt(40_000));
            case 9, 10 -> depend(id, random.nextInt(lastId + 8));
            default -> client.sync();
        }
    }

    private void download() {
        int bytes = random.nextInt(1 << random.nextInt(17));
        lastId += 2;
        String link = "</zeros?%d>; rel=preload%s".formatted(bytes + 1, random.nextBoolean() ? "; critical" : "");
        if (random.nextInt(8) == 0) client.get(lastId, "/zeros?" + bytes, "x-link", link);
        else client.get(lastId, "/zeros?" + bytes);
        expectedBytes.put(lastId, bytes);
    }

    private int upload(int id, int soFar) {
        int bytes = 1 + random.nextInt(2000);
        client.data(id, "x".repeat(bytes), false);
        return soFar + bytes;
    }

    private void endUpload(int id) {
        Integer bytes = uploadedBytes.remove(id);
        if (bytes == null) return;
        if (random.nextBoolean()) client.data(id, "", true);
        else client.headers(id, FrameClient.END_STREAM, client.block("x-sum", "0"));
        expectedBytes.put(id, bytes);
    }

    private void depend(int id, int parent) {
        if (parent == id) return;
        ByteBuffer payload = ByteBuffer.allocate(5).putInt(parent | (random.nextInt(2) << 31));
        client.send(PRIORITY, 0, id, payload.put((byte) random.nextInt()).array());
    }

    private void setInitialWindow(int bytes) {
        client.send(
                SETTINGS,
                0,
                0,
                ByteBuffer.allocate(6)
                        .putChar(SETTINGS_INITIAL_WINDOW_SIZE)
                        .putInt(bytes)
                        .array());
    }
}
