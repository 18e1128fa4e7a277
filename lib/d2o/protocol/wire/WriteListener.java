package d2o.protocol.wire;

/** Hears, exactly once, whether the socket took what was written. */
@FunctionalInterface
public interface WriteListener {
    void onWritten(boolean success);
}
