package d2o.protocol.wire;

import d2o.core.Exchange;
import d2o.http.Failure;
import d2o.http.Pipe;
import io.netty.buffer.ByteBuf;

/** What a script has written to one client, and the client has not taken yet. Confined to the loop. */
public final class SendQueue {
    /** How much a writer may send before it looks whether the client keeps up. */
    public static final int WINDOW_BYTES = 64 * 1024;

    private static final int MAX_MEBIBYTES = 8;

    /** Roughly what keeping one buffer costs, so that tiny messages are bounded too. */
    private static final int BUFFER_OVERHEAD = 128;

    private final Pipe pipe;
    private final Exchange exchange;
    private long buffers;

    /** Safe on any thread. */
    public SendQueue(Pipe pipe, Exchange exchange) {
        this.pipe = pipe;
        this.exchange = exchange;
    }

    /** Takes ownership of {@code bytes}. The pipe counts their length towards {@code max-client-memory}. */
    public void write(ByteBuf bytes) {
        if (bytes.isReadable()) count(1);
        pipe.write(bytes);
    }

    /** Call this for each {@link Pipe.Source#consumed}. */
    public void taken() {
        if (buffers > 0) count(-1);
    }

    public boolean isTooLong() {
        return pipe.queuedBytes() + buffers * BUFFER_OVERHEAD > MAX_MEBIBYTES << 20;
    }

    /** Lets go of what is queued. The writer's side learns of it as of a client that left, and the response breaks off. */
    public void dropClient() {
        exchange.logError("dropped a client that fell more than " + MAX_MEBIBYTES + " MiB behind a broadcast");
        pipe.close(Failure.clientLeft());
        exchange.transport().abort(Failure.clientLeft());
    }

    private void count(int change) {
        buffers += change;
        exchange.memory().hold((long) change * BUFFER_OVERHEAD);
    }
}
