package d2o.protocol.http2.framing;

import d2o.http.Body;
import d2o.protocol.wire.FieldBlock;
import io.netty.buffer.ByteBuf;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The state of one stream (RFC 9113, 5.1). It closes as its last frame is queued, for the client may see that at once. */
public final class Stream {
    /** The request that a stream carries. */
    public interface Listener {
        /** Borrows {@code data}. Its bytes fill the window until they are {@link FramedConnection#consume consumed}. */
        void onData(ByteBuf data);

        /** The request's body is complete. */
        void onEnd(@Nullable FieldBlock trailers);

        void onWindowUpdate();

        /** Both sides have ended, one has reset the stream, or the connection is gone. */
        void onClosed();
    }

    private final int id;

    @Nullable
    Listener listener;

    Priority priority = Priority.DEFAULT;

    /** Its place among the priorities, once it needs one. */
    PriorityTree.@Nullable Node node;

    boolean receiving;

    /** Null once no more DATA is to come. */
    @Nullable
    ReceiveWindow receiveWindow;

    /** What {@code content-length} still calls for. */
    long bodyBytesLeft = Body.UNKNOWN_LENGTH;

    boolean sending = true;

    /** Whether it is a promise that has not been answered yet. */
    boolean reserved;

    int sendWindow;

    /** What waits for a window, or for its turn. */
    @Nullable
    Queue<StreamSender.Part> unsent;

    Stream(int id, boolean receiving, int sendWindow) {
        this.id = id;
        this.receiving = receiving;
        this.receiveWindow = receiving ? new ReceiveWindow() : null;
        this.sendWindow = sendWindow;
        this.reserved = isPush();
    }

    public int id() {
        return id;
    }

    public boolean isPush() {
        return id % 2 == 0;
    }

    public @Nullable Listener listener() {
        return listener;
    }

    public void setListener(Listener listener) {
        this.listener = listener;
    }

    public Priority priority() {
        return priority;
    }

    /** Whether the client's side is open. */
    public boolean isReceiving() {
        return receiving;
    }

    public boolean isClosed() {
        return !receiving && !sending;
    }

    /** The name that RFC 9113 has for its state. */
    public String state() {
        if (reserved) return "RESERVED_LOCAL";
        if (receiving) return sending ? "OPEN" : "HALF_CLOSED_LOCAL";
        return sending ? "HALF_CLOSED_REMOTE" : "CLOSED";
    }

    public int receiveWindow() {
        return receiveWindow == null ? 0 : receiveWindow.available();
    }

    public int sendWindow() {
        return sendWindow;
    }

    public boolean hasUnsent() {
        return unsent != null && !unsent.isEmpty();
    }
}
