package d2o.protocol.websocket;

/** A whole message, on the heap, so that it can pass between a loop and a Fiber. */
@SuppressWarnings("ArrayRecordComponent") // Messages are never compared.
public record WebSocketMessage(byte[] bytes, boolean isText) {
    /** Roughly what keeping one costs, so that empty ones are bounded too. */
    private static final int OVERHEAD = 64;

    public int weight() {
        return bytes.length + OVERHEAD;
    }
}
