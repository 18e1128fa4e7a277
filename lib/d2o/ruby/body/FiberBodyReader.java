package d2o.ruby.body;

import d2o.body.CopyingReader;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.loop.Loop;
import d2o.ruby.errors.RubyErrors;
import d2o.ruby.fiber.Waits;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jruby.runtime.ThreadContext;
import org.jspecify.annotations.Nullable;

/** Pulls a body from a Fiber. Ruby gets its own copy of the bytes, so no buffer ever leaves the loop. */
public final class FiberBodyReader {

    private final Loop loop;
    private final String what;

    /** Confined to the Fiber. It outlives an interrupted wait, so that the next call gets its chunk. */
    private @Nullable CompletableFuture<byte[]> reading;

    // Confined to the loop.
    private final CopyingReader source;
    private boolean closed;

    /** @param opener runs on the loop before the first read */
    public FiberBodyReader(Loop loop, String what, Supplier<Body> opener) {
        this.loop = loop;
        this.what = what;
        this.source = new CopyingReader(opener);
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
        source.close(cause, cause == null ? Failure.internal("it was closed") : cause);
    }

    private void read(CompletableFuture<byte[]> chunk) {
        if (closed) chunk.completeExceptionally(Failure.internal("it was closed"));
        else source.read(chunk::complete, cause -> chunk.completeExceptionally(Failure.of(cause)));
    }
}
