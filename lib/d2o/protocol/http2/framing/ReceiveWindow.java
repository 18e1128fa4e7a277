package d2o.protocol.http2.framing;

import io.netty.handler.codec.http2.Http2CodecUtil;

/** How much the client may send, on a stream or on the connection. Room is announced half a window at a time. */
final class ReceiveWindow {
    private int size = Http2CodecUtil.DEFAULT_WINDOW_SIZE;
    private int available = size;
    private int unannounced;

    /** What the client may still send, as far as it has been told. */
    int available() {
        return available;
    }

    /** False if the client had no right to send that much. */
    boolean receive(int bytes) {
        available -= bytes;
        return available >= 0;
    }

    /** These bytes are no longer held. Returns the increment to announce now, or 0. */
    int consume(int bytes) {
        unannounced += bytes;
        if (unannounced <= size / 2) return 0;
        int increment = unannounced;
        unannounced = 0;
        available += increment;
        return increment;
    }

    /** Grows up to the largest legal size. Returns the increment to announce now, or 0. */
    int grow(int bytes) {
        int growth = Math.min(bytes, Http2CodecUtil.MAX_INITIAL_WINDOW_SIZE - size);
        size += growth;
        return consume(growth);
    }
}
