package d2o.body;

import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Pipe;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** {@link InflatingBody} for a thread that is handed the content and may wait, such as a script's. It needs no loop. */
public final class PushInflater implements AutoCloseable {
    /** The content is not in the format, or breaks off. */
    @SuppressWarnings("serial")
    public static final class Damaged extends RuntimeException {
        Damaged(Throwable cause) {
            super(cause.getMessage(), cause);
        }
    }

    private final Queue<Runnable> steps = new ArrayDeque<>();
    private final Pipe input = new Pipe(Body.UNKNOWN_LENGTH, Pipe.Source.NONE);
    private final Body inflated = new InflatingBody(steps::add, input, _ -> {});
    private Consumer<byte[]> output = _ -> {};

    private final Body.Receiver receiver = new Body.Receiver() {
        @Override
        public void onChunk(ByteBuf chunk) {
            byte[] bytes = ByteBufUtil.getBytes(chunk);
            chunk.release();
            steps.add(() -> {
                output.accept(bytes);
                inflated.read(this);
            });
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {}

        @Override
        public void onError(Throwable cause) {
            steps.add(() -> {
                throw new Damaged(cause);
            });
        }
    };

    public PushInflater() {
        inflated.read(receiver);
    }

    /** Takes ownership of {@code chunk}, and gives {@code output} all that it holds, in small parts. */
    public void write(byte[] chunk, Consumer<byte[]> output) {
        if (chunk.length > 0) input.write(Unpooled.wrappedBuffer(chunk));
        runSteps(output);
    }

    public void finish(Consumer<byte[]> output) {
        input.end(null);
        runSteps(output);
    }

    @Override
    public void close() {
        inflated.close(null);
    }

    private void runSteps(Consumer<byte[]> output) {
        this.output = output;
        for (Runnable step; (step = steps.poll()) != null; ) step.run();
    }
}
