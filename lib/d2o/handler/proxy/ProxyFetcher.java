package d2o.handler.proxy;

import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Route;
import d2o.core.attachment.ProxyOverride;
import d2o.http.Headers;
import d2o.http.PlainPath;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Target;
import d2o.http.Url;
import d2o.loop.Loop;
import org.jspecify.annotations.Nullable;

/** Fetches on behalf of one exchange, also after it has ended, and edits both messages as a proxy does. */
final class ProxyFetcher implements Fetcher {
    private final Exchange exchange;
    private final Route route;
    private final @Nullable ProxyOverride override;
    private final ForwardingRules forwarding;
    private final boolean tunnel;
    private final Fetcher backends;

    /** @param backends puts a backend's base path before the target, and its authority in place of an empty one */
    ProxyFetcher(Exchange exchange, ForwardingRules forwarding, boolean tunnel, Fetcher backends) {
        this.exchange = exchange;
        this.route = exchange.route();
        this.override = exchange.attachment(ProxyOverride.class);
        this.forwarding = forwarding;
        this.tunnel = tunnel;
        this.backends = backends;
    }

    @Override
    public Call fetch(Loop loop, Request request, Listener listener) {
        Target whole = request.target();
        String path = PlainPath.of(route.rawPathBelowMount(whole), route.pathBelowMount(whole));
        Request outgoing =
                forwarding.request(exchange, request, Target.of(path + whole.querySuffix()), override, tunnel);
        return backends.fetch(loop, outgoing, new ResponseEditor(request, listener));
    }

    private final class ResponseEditor extends ForwardingListener {
        private final Request request;
        private @Nullable Url backend;

        ResponseEditor(Request request, Listener next) {
            super(next);
            this.request = request;
        }

        @Override
        public void onBackend(Url chosen) {
            backend = chosen;
            super.onBackend(chosen);
        }

        @Override
        public void onInformational(int status, Headers headers) {
            forwarding.editHints(headers);
            super.onInformational(status, headers);
        }

        @Override
        public void onResponse(Response response) {
            forwarding.editResponse(response);
            if (backend != null && forwarding.rewritesLocation())
                LocationRewriter.rewrite(response.headers(), backend, request, route.key());
            super.onResponse(response);
        }
    }
}
