package d2o.protocol.http2;

import d2o.http.Response;
import d2o.loop.Deadline;
import d2o.loop.Loop;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Holds a page back until the pushes that block its rendering are queued. Priorities order only what is ready, and a
 * push starts after its page, so a page from a file would always win.
 */
final class PushBarrier {
    private static final Duration MAX_WAIT = Duration.ofMillis(250);

    private final Consumer<Response> sender;
    private final Deadline release;
    private @Nullable Response held;
    private int pending;

    PushBarrier(Loop loop, Consumer<Response> sender) {
        this.sender = sender;
        this.release = new Deadline(loop, MAX_WAIT, this::send);
    }

    void addPush() {
        pending++;
    }

    /** A push has nothing more to queue, or is about to queue its last frame. */
    void onPushDone() {
        if (--pending == 0 && held != null) release.restart(Duration.ZERO);
    }

    /** Takes ownership of {@code page}, and sends it now or later. */
    void pass(Response page) {
        held = page;
        if (pending == 0) send();
        else release.restart();
    }

    void cancel(@Nullable Throwable cause) {
        release.cancel();
        if (held != null) held.body().close(cause);
        held = null;
    }

    private void send() {
        Response page = held;
        held = null;
        if (page != null) sender.accept(page);
    }
}
