package d2o.client;

import d2o.body.ReadAheadBody;
import d2o.core.Fetcher;
import d2o.http.Body;
import d2o.http.Request;
import d2o.loop.Deadline;
import d2o.loop.Loop;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Gives a small request body of unknown length a {@code content-length}, since many backends read no other kind. One
 * that turns out to be large or slow streams after all.
 *
 * @param meter counts what is kept meanwhile
 */
public record LengthMeasuringFetcher(Fetcher next, Body.Meter meter) implements Fetcher {
    private static final int MAX_BYTES = 64 * 1024;
    private static final Duration MAX_WAIT = Duration.ofMillis(500);

    @Override
    public Call fetch(Loop loop, Request request, Listener listener) {
        if (request.body().length() != Body.UNKNOWN_LENGTH || mustStream(request)) {
            return next.fetch(loop, request, listener);
        }
        return new DelayedCall(loop, request, listener).start();
    }

    /** In both cases the sender may wait for the backend before it goes on. */
    private static boolean mustStream(Request request) {
        String type = request.headers().get("content-type");
        return request.headers().contains("expect") || (type != null && type.startsWith("application/grpc"));
    }

    private final class DelayedCall implements Call {
        private final Loop loop;
        private final Request request;
        private final Listener listener;
        private final ReadAheadBody body;
        private final Deadline wait;
        private @Nullable Call call;

        DelayedCall(Loop loop, Request request, Listener listener) {
            this.loop = loop;
            this.request = request;
            this.listener = listener;
            this.body = new ReadAheadBody(request.body(), MAX_BYTES, meter);
            this.wait = new Deadline(loop, MAX_WAIT, body::stopReadingAhead);
        }

        Call start() {
            wait.restart();
            body.readAhead(() -> {
                wait.cancel();
                call = next.fetch(loop, request.withBody(body), listener);
            });
            return this;
        }

        @Override
        public void cancel() {
            wait.cancel();
            if (call == null) body.close(null);
            else call.cancel();
        }

        @Override
        public @Nullable String logVariable(String name) {
            return call == null ? null : call.logVariable(name);
        }
    }
}
