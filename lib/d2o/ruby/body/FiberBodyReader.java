package d2o.ruby.body;

import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.loop.Loop;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.Waits;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Pulls a body from a Fiber. Ruby gets its own copy of the bytes, so no buffer ever leaves the loop. */
public final class FiberBodyReader {
    private static final byte[] END = {};

    private final Loop loop;
    private final String what;
    private final Supplier<Body> opener;

    /** Confined to the Fiber. It outlives an interrupted wait, so that the next call gets its chunk. */
    private @Nullable CompletableFuture<byte[]> reading;

    // Confined to the loop.
    private @Nullable Body body;
    private @Nullable CompletableFuture<byte[]> open;
    private boolean closed;

    /** @param opener runs on the loop before the first read */
    public FiberBodyReader(Loop loop, String what, Supplier<Body> opener) {
        this.loop = loop;
        this.what = what;
        this.opener = opener;
    }

    /** The next chunk, or null at the end. Raises {@code H2O::BrokenBody} if the body breaks off. */
    public byte @Nullable [] next(ThreadContext context) {
        CompletableFuture<byte[]> chunk = reading;
        if (chunk == null) {
            CompletableFuture<byte[]> started = new CompletableFuture<>();
            Waits.post(context, loop, () -> read(started));
            chunk = reading = started;
        }
        byte[] bytes = await(context, chunk, what);
        if (bytes.length == 0) return null;
        reading = null;
        return bytes;
    }

    /** Waits for a step in the reading of a body. Raises {@code H2O::BrokenBody} if that breaks off. */
    public static <T> T await(ThreadContext context, CompletableFuture<T> step, String what) {
        try {
            return Waits.awaitForClient(context, step, what);
        } catch (Failure failure) {
            Throwable cause = failure.getCause();
            String reason = cause == null || cause.getMessage() == null ? failure.detail() : cause.getMessage();
            throw RubyErrors.brokenBody(context, what + " broke off: " + reason, failure);
        }
    }

    /** Called on the loop. A read in progress fails with {@code cause}. */
    public void close(@Nullable Throwable cause) {
        closed = true;
        if (body != null) body.close(cause);
        if (open != null) open.completeExceptionally(cause == null ? Failure.internal("it was closed") : cause);
    }

    private void read(CompletableFuture<byte[]> chunk) {
        if (closed) {
            chunk.completeExceptionally(Failure.internal("it was closed"));
            return;
        }
        if (body == null) body = opener.get();
        open = chunk;
        body.read(new Body.Receiver() {
            @Override
            public void onChunk(ByteBuf buffer) {
                byte[] bytes = ByteBufUtil.getBytes(buffer);
                buffer.release();
                chunk.complete(bytes);
            }

            @Override
            public void onEnd(@Nullable Headers trailers) {
                chunk.complete(END);
            }

            @Override
            public void onError(Throwable cause) {
                chunk.completeExceptionally(Failure.of(cause));
            }
        });
    }
}
