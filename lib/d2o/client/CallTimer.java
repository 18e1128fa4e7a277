package d2o.client;

import d2o.loop.Deadline;
import d2o.loop.Loop;
import java.time.Duration;
import java.util.function.Consumer;

/** Limits how long a call waits for its backend. It runs for one thing at a time. */
final class CallTimer {
    /** Some backends ignore {@code expect}, and wait for the body (RFC 9110, 10.1.1). */
    private static final Duration CONTINUE_TIMEOUT = Duration.ofSeconds(1);

    enum Awaited {
        CONNECTION(Fault.CONNECT_TIMEOUT),
        CONTINUE(Fault.IO_TIMEOUT),
        FIRST_BYTE(Fault.FIRST_BYTE_TIMEOUT),
        PROGRESS(Fault.IO_TIMEOUT),
        TUNNEL_TRAFFIC(Fault.IO_TIMEOUT);

        final Fault fault;

        Awaited(Fault fault) {
            this.fault = fault;
        }
    }

    private final ClientOptions options;
    private final Deadline deadline;
    private Awaited awaited = Awaited.CONNECTION;

    CallTimer(Loop loop, ClientOptions options, Consumer<Awaited> onTimeout) {
        this.options = options;
        this.deadline = new Deadline(loop, () -> onTimeout.accept(awaited));
    }

    void restart(Awaited next) {
        awaited = next;
        deadline.restart(limit());
    }

    void stop() {
        deadline.stop();
    }

    void cancel() {
        deadline.cancel();
    }

    String describeTimeout() {
        return "after " + limit().toMillis() + " ms";
    }

    private Duration limit() {
        return switch (awaited) {
            case CONNECTION -> options.connectTimeout;
            case CONTINUE -> CONTINUE_TIMEOUT;
            case FIRST_BYTE -> options.firstByteTimeout;
            case PROGRESS -> options.ioTimeout;
            case TUNNEL_TRAFFIC -> options.tunnelTimeout;
        };
    }
}
