package d2o.ruby.trusterd;

import d2o.client.ClientOptions;
import d2o.client.LengthMeasuringFetcher;
import d2o.core.FetchRelay;
import d2o.handler.proxy.LocationRewriter;
import d2o.http.Body;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Target;
import d2o.http.Url;

/** Sends one request to its upstream and brings back the answer, with Trusterd's edits. Confined to the loop. */
final class UpstreamRequest extends FetchRelay {
    private final RequestContext requestContext;
    private final UpstreamTarget upstream;
    private final Url url;

    UpstreamRequest(RequestContext requestContext, UpstreamTarget upstream) {
        super(requestContext.exchange);
        this.requestContext = requestContext;
        this.upstream = upstream;
        this.url = upstream.url();
    }

    void start() {
        Request request = new Request(
                requestContext.request.method(),
                url.scheme(),
                url.authority().toString(),
                Target.of(url.target()),
                upstream.version,
                headers(),
                requestContext.request.hasBody() ? exchange.keepBody().from(0) : Body.EMPTY);
        ClientOptions options = upstream.options.withTimeout(upstream.timeout);
        start(
                new LengthMeasuringFetcher(requestContext.dispatcher.client.to(url, options), exchange.memory()),
                request);
    }

    @Override
    public void onResponse(Response response) {
        Headers headers =
                response.headers().removeHopByHop().set("via", requestContext.dispatcher.options.serverName());
        LocationRewriter.rewrite(headers, new Url(url.scheme(), url.authority(), "/"), requestContext.request, "");
        requestContext.isRelayed = true;
        exchange.respond(response);
    }

    private Headers headers() {
        Headers headers = requestContext
                .request
                .headers()
                .copy()
                .removeHopByHop()
                .remove("expect")
                .joinLines("cookie");
        return upstream.keepalive ? headers : headers.add("connection", "close");
    }
}
