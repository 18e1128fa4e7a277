package d2o.api;

import d2o.body.CopyingReader;
import d2o.http.Body;
import d2o.loop.Loop;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Pulls a body from one of the program's threads. That gets a copy of the bytes, so no buffer leaves the loop. */
final class BodyStream extends InputStream {

    private final Loop loop;
    private final Consumer<BodyStream> onClosed;

    /** The reader's. It outlives an interrupted wait, and stays for good once it is the end or an error. */
    private @Nullable CompletableFuture<ByteBuffer> chunk;

    // Confined to the loop.
    private final CopyingReader source;
    private @Nullable Throwable abandoned;

    /** @param opener runs on the loop before the first read */
    BodyStream(Loop loop, Supplier<Body> opener) {
        this.loop = loop;
        this.source = new CopyingReader(opener);
        this.onClosed = _ -> {};
    }

    /** Takes ownership of {@code body}, and tells {@code onClosed} on the loop once it has closed that. */
    BodyStream(Loop loop, Body body, Consumer<BodyStream> onClosed) {
        this.loop = loop;
        this.source = new CopyingReader(body);
        this.onClosed = onClosed;
    }

    @Override
    public int read() throws IOException {
        ByteBuffer bytes = await();
        return bytes.hasRemaining() ? Byte.toUnsignedInt(take(bytes, 1).get()) : -1;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, target.length);
        if (length == 0) return 0;
        ByteBuffer bytes = await();
        int count = Math.min(length, bytes.remaining());
        if (count == 0) return -1;
        take(bytes, count).get(target, offset, count);
        return count;
    }

    @Override
    public void close() {
        try {
            loop.execute(() -> abandon(new IOException("it was closed")));
        } catch (RejectedExecutionException _) {
            // The loop has ended, and its bodies with it.
        }
    }

    /** Called on the loop. Reads fail with {@code cause} from now on. */
    void abandon(Throwable cause) {
        if (abandoned != null) return;
        abandoned = cause;
        source.close(null, cause);
        onClosed.accept(this);
    }

    private ByteBuffer take(ByteBuffer bytes, int count) {
        if (count == bytes.remaining()) chunk = null;
        return bytes;
    }

    private ByteBuffer await() throws IOException {
        try {
            if (chunk == null) {
                CompletableFuture<ByteBuffer> next = new CompletableFuture<>();
                loop.execute(() -> pull(next));
                chunk = next;
            }
            return chunk.get();
        } catch (ExecutionException e) {
            Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
            throw new IOException("cannot read the body: " + cause.getMessage(), cause);
        } catch (RejectedExecutionException e) {
            throw new IOException("cannot read the body: its server or client was closed", e);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while reading the body");
        }
    }

    private void pull(CompletableFuture<ByteBuffer> result) {
        if (abandoned != null) {
            result.completeExceptionally(abandoned);
            return;
        }
        source.read(
                bytes -> {
                    result.complete(ByteBuffer.wrap(bytes));
                    if (bytes.length == 0) abandon(new IOException("it has ended"));
                },
                cause -> {
                    result.completeExceptionally(cause);
                    abandon(cause);
                });
    }
}
