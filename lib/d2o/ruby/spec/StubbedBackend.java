package d2o.ruby.spec;

import d2o.client.Client;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import d2o.loop.Loop;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for the network between a spec's config and one origin.
 *
 * @param stubs gets the request, with its whole URL in {@code SPEC_OUTGOING_URL}
 */
record StubbedBackend(Url origin, Handler stubs) implements Fetcher {
    @Override
    public Call fetch(Loop loop, Request request, Listener listener) {
        StubCall call = new StubCall(loop, request, listener);
        loop.execute(call.server::start);
        return call;
    }

    private final class StubCall implements Call {
        final SpecServer server;
        private final Listener listener;
        private boolean done;

        StubCall(Loop loop, Request request, Listener listener) {
            this.listener = listener;
            var handlers = new SpecServer.Handlers(stubs, stubs, stubs);
            this.server = new SpecServer(loop, handlers, "/", "127.0.0.1", request, this::onResponse);
            server.exchange()
                    .setVariable(
                            SpecServer.OUTGOING_URL,
                            origin.origin() + request.target().raw());
        }

        @Override
        public void cancel() {
            if (done) return;
            finish(Failure.clientLeft());
            server.cancel();
        }

        /** A stub gives a network failure the shape that {@code http_request} does. */
        private void onResponse(Response response) {
            String warning = response.headers().get("client-warning");
            if (done) {
                response.body().close(Failure.clientLeft());
            } else if (warning == null) {
                finish(null);
                listener.onResponse(response);
            } else {
                response.body().close(null);
                Failure failure = Failure.upstream(502, warning, "backend " + origin.authority() + ": " + warning);
                finish(failure);
                listener.onFailure(failure);
            }
        }

        private void finish(@Nullable Throwable cause) {
            done = true;
            if (listener instanceof Client.CompletionListener waiting) waiting.onBackendDone(cause);
        }
    }
}
