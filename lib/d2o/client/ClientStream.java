package d2o.client;

import d2o.http.Headers;
import d2o.http.Request;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import org.jspecify.annotations.Nullable;

/** One call's use of a connection: all that differs between the protocols. The call drops it when it ends. */
interface ClientStream {
    Channel channel();

    /** @param length of the body that follows, and ends with {@link #sendEnd}; if 0, the request is complete */
    void sendHead(Request request, long length);

    /** Takes ownership of {@code chunk}. */
    void sendData(ByteBuf chunk);

    void sendEnd(@Nullable Headers trailers);

    void flush();

    /** After false, {@link ClientCall#onWritable} follows. */
    boolean isWritable();

    /** Whether the backend may yet say that it never began this request. */
    boolean mayBeRefused();

    /** Finds out whether the backend has begun this request. {@link ClientCall#onWritable} follows if it has. */
    default void confirm() {}

    /** The reader has taken {@code bytes} of the response, and {@code queued} still wait for it. */
    void consumed(int bytes, int queued);

    /** The backend has kept the call waiting too long. {@link #abort} follows. */
    default void onTimeout() {}

    /** Gives up. The call hears nothing more. */
    void abort();
}
