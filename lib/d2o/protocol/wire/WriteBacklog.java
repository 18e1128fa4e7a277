package d2o.protocol.wire;

/** What the streams of one connection have read from their bodies and not yet written. */
public final class WriteBacklog {
    private static final int MAX_BYTES = 256 * 1024;

    private long bytes;

    void add(int change) {
        bytes += change;
    }

    boolean hasRoom() {
        return bytes < MAX_BYTES;
    }
}
