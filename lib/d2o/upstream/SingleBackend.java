package d2o.upstream;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.core.Fetcher;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;
import d2o.loop.Loop;

/** Fetches from one backend. A request's target goes below the URL's path, and an empty authority stands for the URL's. */
public record SingleBackend(Client client, Url url, ClientOptions options) implements Fetcher {
    @Override
    public Call fetch(Loop loop, Request request, Listener listener) {
        Target below = request.target();
        Request addressed = new Request(
                request.method(),
                url.scheme(),
                request.authority().isEmpty() ? url.authority().toString() : request.authority(),
                Target.of(Target.join(url.target(), below.rawPath()) + below.querySuffix()),
                request.version(),
                request.headers(),
                request.body());
        listener.onBackend(url);
        return client.to(url, options).fetch(loop, addressed, listener);
    }
}
