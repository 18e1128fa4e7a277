package d2o.body;

import d2o.http.Body;
import d2o.http.Headers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The loop's side of a body that a Fiber or a thread reads. That gets copies, so no buffer ever leaves the loop. */
public final class CopyingReader {
    private static final byte[] END = {};

    private final Supplier<Body> opener;
    private @Nullable Body body;
    private Consumer<Throwable> onLastReadFailed = _ -> {};

    /** @param opener runs before the first read */
    public CopyingReader(Supplier<Body> opener) {
        this.opener = opener;
    }

    /** Takes ownership of {@code body}. */
    public CopyingReader(Body body) {
        this.opener = () -> body;
        this.body = body;
    }

    /** @param onBytes gets the next chunk, which is empty only at the end */
    public void read(Consumer<byte[]> onBytes, Consumer<Throwable> onFailure) {
        if (body == null) body = opener.get();
        onLastReadFailed = onFailure;
        body.read(new Body.Receiver() {
            @Override
            public void onChunk(ByteBuf chunk) {
                byte[] bytes = ByteBufUtil.getBytes(chunk);
                chunk.release();
                onBytes.accept(bytes);
            }

            @Override
            public void onEnd(@Nullable Headers trailers) {
                onBytes.accept(END);
            }

            @Override
            public void onError(Throwable cause) {
                onFailure.accept(cause);
            }
        });
    }

    /**
     * @param cause what the body is closed with
     * @param failure what the last read is told, in case it is still open
     */
    public void close(@Nullable Throwable cause, Throwable failure) {
        if (body != null) body.close(cause);
        onLastReadFailed.accept(failure);
    }
}
