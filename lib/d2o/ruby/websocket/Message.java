package d2o.ruby.websocket;

/** A whole message, on the heap, so that it can pass between a loop and a Fiber. */
@SuppressWarnings("ArrayRecordComponent") // Messages are never compared.
public record Message(byte[] bytes, boolean isText) {
    /** Roughly what keeping one costs, so that empty ones are bounded too. */
    private static final int OVERHEAD = 64;

    public int weight() {
        return bytes.length + OVERHEAD;
    }
}
