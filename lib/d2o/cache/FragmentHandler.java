package d2o.cache;

import d2o.cache.key.ExchangeCachingRules;
import d2o.cache.key.ExchangeCachingRules.Partition;
import d2o.cache.policy.Sharing;
import d2o.core.Exchange;
import d2o.core.FetchRelay;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.Route;
import d2o.core.Subrequest;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Loop;
import io.netty.handler.codec.http.HttpResponseStatus;
import org.jspecify.annotations.Nullable;

/** Caches what the last handler of a path answers, whatever kind it is, if the response says that it may be shared. */
record FragmentHandler(HttpCache cache) implements Handler {
    /** Follows a fill into all the subrequests that its handler makes. */
    private static final class Provenance {
        /** Whether the answer draws on another path, whose access rules a hit would skip. */
        boolean borrowed;
    }

    /** Notes that the handler which fills a fragment, if there is one, has passed the request on. */
    static void markBorrowed(Exchange exchange) {
        Provenance provenance = exchange.attachment(Provenance.class);
        if (provenance != null) provenance.borrowed = true;
    }

    @Override
    public void handle(Exchange exchange) {
        markBorrowed(exchange);
        if (cache.isCachingAlready(exchange)) {
            exchange.next();
            return;
        }
        Fragment fragment = new Fragment(exchange, cache.partition(exchange, Sharing.EXPLICIT));
        new FetchRelay(exchange) {
            @Override
            public void onFailure(Failure failure) {
                // The fill's own exchange has logged and counted it.
                exchange.respond(Response.text(failure.status(), failure.summary()));
            }
        }.start(cache.caching(fragment, fragment), exchange.request());
    }

    private static final class Fragment extends ExchangeCachingRules implements Fetcher {
        private final Route route;
        private final Provenance provenance = new Provenance();

        Fragment(Exchange exchange, Partition partition) {
            super(exchange, partition, "");
            this.route = exchange.route();
        }

        @Override
        public Call fetch(Loop loop, Request request, Listener listener) {
            return new HandlerCall(request, listener).start();
        }

        /** A fragment that includes itself would wait for its own fill. */
        @Override
        public boolean mayWait() {
            return exchange.attachment(Provenance.class) == null;
        }

        /** A file can say that it is public only through the config, or through a script ahead of it. */
        @Override
        public @Nullable Headers fieldsToJudge(int status, Headers headers) {
            return provenance.borrowed ? null : exchange.previewHeaders(status, headers);
        }

        private final class HandlerCall implements Call {
            private final Listener listener;
            private final Subrequest subrequest;

            HandlerCall(Request request, Listener listener) {
                this.listener = listener;
                this.subrequest =
                        new Subrequest(exchange, exchange.connection(), exchange.variables(), request, this::receive);
            }

            Call start() {
                subrequest.outliveParent();
                subrequest.exchange().attach(provenance);
                subrequest.next();
                return this;
            }

            @Override
            public void cancel() {
                subrequest.abandon();
            }

            @SuppressWarnings("ReferenceEquality") // Two hosts can have routes that are equal.
            private void receive(Response response) {
                Exchange own = subrequest.exchange();
                if (own.route() != route) provenance.borrowed = true;
                int status = response.status();
                // An origin's own 502 leaves no entry in the error log.
                if ((status != 502 && status != 504) || own.outcome().errors().isEmpty()) {
                    listener.onResponse(response);
                    return;
                }
                response.body().close(null);
                String summary = HttpResponseStatus.valueOf(status).reasonPhrase();
                listener.onFailure(
                        Failure.upstream(status, summary, own.outcome().errors().getLast()));
            }
        }
    }
}
