package d2o.body;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Pump;
import d2o.loop.IoTransport;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.testing.Programs;
import d2o.testing.Protocol;
import d2o.testing.RandomBytes;
import d2o.testing.TestServer;
import io.netty.buffer.ByteBuf;
import io.netty.channel.DefaultFileRegion;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileBodyTest {
    private static final int SIZE = 1 << 20;

    @Test
    void chunksStaySmallWhileManyBodiesAreOpen(@TempDir Path folder) throws IOException {
        FileChannel channel = FileChannel.open(Files.write(folder.resolve("file"), new byte[SIZE]));
        var file = new DefaultFileRegion(channel, 0, SIZE);
        try (var platform = new Platform(IoTransport.NIO, 1, System.err::println)) {
            Loop loop = platform.loops().getFirst();
            List<Body> others = new ArrayList<>();
            for (int i = 0; i < 1000; i++) others.add(new FileBody(loop, file, channel, "file", 0, 1));
            loop.execute(() -> others.forEach(body -> body.read(new Largest())));
            assertThat(largestChunk(loop, new FileBody(loop, file, channel, "file", 0, SIZE)))
                    .isEqualTo(16 * 1024);
            loop.execute(() -> others.forEach(body -> body.close(null)));
            assertThat(largestChunk(loop, new FileBody(loop, file, channel, "file", 0, SIZE)))
                    .isEqualTo(128 * 1024);
        } finally {
            file.release();
        }
    }

    @Test
    void sendsAFileWholeWhateverLinuxHasOfItInMemory(@TempDir Path folder) throws IOException {
        byte[] content = RandomBytes.of(4 * SIZE);
        Path file = Files.write(folder.resolve("file"), content);
        try (var server = TestServer.withPaths("/: {file.dir: %s}".formatted(folder))) {
            assertThat(server.get(Protocol.H2, "/file").bytes()).isEqualTo(content);
            Programs.run("sync", file.toString()).orFail();
            // From the middle of a chunk to the end.
            Programs.run("dd", "if=" + file, "iflag=nocache", "bs=4096", "skip=333", "count=0")
                    .orFail();
            assertThat(server.get(Protocol.H2, "/file").bytes()).isEqualTo(content);
        }
    }

    private static int largestChunk(Loop loop, Body body) {
        Largest largest = new Largest();
        loop.execute(new Pump(body, largest)::run);
        return largest.result.join();
    }

    private static final class Largest implements Pump.Sink {
        final CompletableFuture<Integer> result = new CompletableFuture<>();
        private int bytes;

        @Override
        public void onChunk(ByteBuf chunk) {
            bytes = Math.max(bytes, chunk.readableBytes());
            chunk.release();
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {
            result.complete(bytes);
        }

        @Override
        public void onError(Throwable cause) {
            result.completeExceptionally(cause);
        }
    }
}
