package d2o.api;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Pipe;
import d2o.loop.Loop;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** Feeds a body from the program's stream, one read for each demand, off the loop. */
final class StreamSource implements Pipe.Source {
    private static final int CHUNK_BYTES = 32 << 10;

    private final InputStream stream;
    private final Loop loop;
    private final HandlerThreads threads;
    private final Pipe pipe;
    private @Nullable Future<?> reading;

    private StreamSource(Content.Streamed content, Loop loop, HandlerThreads threads) {
        this.stream = content.stream();
        this.loop = loop;
        this.threads = threads;
        this.pipe = new Pipe(content.length(), this);
    }

    static Body bodyOf(Content.Streamed content, Loop loop, HandlerThreads threads) {
        return new StreamSource(content, loop, threads).pipe;
    }

    @Override
    public void demand() {
        reading = threads.run(() -> loop.execute(read()));
    }

    @Override
    public void closed(@Nullable Throwable cause) {
        if (reading != null) reading.cancel(true);
        threads.cleanUp(this::closeStream);
    }

    /** Returns what the loop is to do with the outcome. */
    private Runnable read() {
        try {
            byte[] bytes = new byte[CHUNK_BYTES];
            int count = stream.read(bytes);
            return () -> {
                reading = null;
                if (count < 0) pipe.end(null);
                else pipe.write(Unpooled.wrappedBuffer(bytes, 0, count));
                if (pipe.hasDemand() && reading == null) demand();
            };
        } catch (IOException | RuntimeException e) {
            return () -> pipe.fail(Failure.internal("cannot read the stream of a body: " + e));
        }
    }

    private void closeStream() {
        try {
            stream.close();
        } catch (IOException e) {
            loop.platform().errorLog().log("cannot close the stream of a body: " + e);
        }
    }
}
