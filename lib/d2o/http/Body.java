package d2o.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.FileRegion;
import org.jspecify.annotations.Nullable;

/**
 * Content that is pulled: nothing is produced until the consumer asks, which is all the back-pressure there is.
 * Confined to its exchange's event loop. Whoever holds a body closes it, even unread or read to its end.
 */
public interface Body {
    long UNKNOWN_LENGTH = -1;

    @SuppressWarnings("ClassInitializationDeadlock") // Only this interface names NoBody, so it is always loaded first.
    Body EMPTY = new NoBody(0);

    /** Takes ownership of {@code content}. */
    static Body of(ByteBuf content) {
        return new BufferBody(content);
    }

    static Body of(byte[] content) {
        return of(Unpooled.wrappedBuffer(content));
    }

    static Body of(String text) {
        return of(text.getBytes(UTF_8));
    }

    /** Stands for content that an answer to HEAD describes but does not carry. */
    static Body omitted(long length) {
        return new NoBody(length);
    }

    /** The number of bytes in all, or {@link #UNKNOWN_LENGTH}. A body that knows it yields that many, or fails. */
    long length();

    /**
     * Asks for one chunk, or the end. The receiver is called once, now or later, unless the body is closed first. One
     * read may be open at a time. Use a {@link Pump} to read in a loop.
     */
    void read(Receiver receiver);

    /** Releases whatever is unread. Safe to call twice; {@code cause} is null on a normal finish. */
    void close(@Nullable Throwable cause);

    /** A fast path before the first read: all the content, if it is at hand and has no trailers. The caller owns it. */
    default @Nullable ByteBuf takeWhole() {
        return null;
    }

    /** Like {@link #takeWhole}, for a transport that can send straight from a file. */
    default @Nullable FileRegion takeRegion() {
        return null;
    }

    /** The stored content that this body yields all of, if that is where it comes from. */
    default @Nullable SharedContent shared() {
        return null;
    }

    /** From now on, tells {@code meter} of the memory that this body keeps for its reader. */
    default void reportTo(Meter meter) {}

    /** Counts bytes that are kept in memory. */
    interface Meter {
        /** @param change negative for bytes that were let go */
        void hold(long change);
    }

    /** Gets the outcome of one {@link #read}. */
    interface Receiver {
        /** Takes ownership of {@code chunk}, which is never empty. */
        void onChunk(ByteBuf chunk);

        void onEnd(@Nullable Headers trailers);

        /** The content broke off, and must not be passed on as if it were whole. */
        void onError(Throwable cause);
    }

    /** Passes everything on to another receiver. A body that wraps another overrides what it has to see. */
    class ForwardingReceiver implements Receiver {
        private final Receiver next;

        public ForwardingReceiver(Receiver next) {
            this.next = next;
        }

        @Override
        public void onChunk(ByteBuf chunk) {
            next.onChunk(chunk);
        }

        @Override
        public void onEnd(@Nullable Headers trailers) {
            next.onEnd(trailers);
        }

        @Override
        public void onError(Throwable cause) {
            next.onError(cause);
        }
    }
}
