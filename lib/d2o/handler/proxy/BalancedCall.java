package d2o.handler.proxy;

import static java.util.Objects.requireNonNull;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.core.Fetcher;
import d2o.core.Timeline.Step;
import d2o.http.Failure;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;
import d2o.loop.Loop;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One request to the backends of a path, which moves on from those that cannot be reached. */
final class BalancedCall extends Fetcher.ForwardingListener implements Client.FailoverListener, Fetcher.Call {
    private final Loop loop;
    private final LoadBalancer backends;
    private final Request request;
    private List<ProxyBackend> unreachable = List.of();
    private ProxyBackend backend;
    private Fetcher.Call call = Fetcher.Call.DONE;
    private boolean released;

    BalancedCall(Loop loop, LoadBalancer backends, Request request, Fetcher.Listener listener) {
        super(listener);
        this.loop = loop;
        this.backends = backends;
        this.request = request;
        this.backend = requireNonNull(backends.take(loop, unreachable));
    }

    BalancedCall start(Client client, ClientOptions options) {
        onBackend(backend.url);
        call = client.to(backend.url, options).fetch(loop, addressedTo(backend.url), this);
        return this;
    }

    @Override
    public void cancel() {
        call.cancel();
        release();
    }

    @Override
    public @Nullable String logVariable(String name) {
        return call.logVariable(name);
    }

    @Override
    public void onStep(Step step) {
        super.onStep(step);
        if (step == Step.UPSTREAM_REQUEST_BEGIN) backend.markAlive();
        if (step == Step.UPSTREAM_END) release();
    }

    @Override
    public Client.@Nullable Failover onUnreachable(Failure failure) {
        backend.markDead();
        unreachable = Stream.concat(unreachable.stream(), Stream.of(backend)).toList();
        ProxyBackend next = backends.take(loop, unreachable);
        if (next == null) return null;
        onWarning(failure.detail() + "; trying " + next.url.origin());
        backends.release(backend);
        backend = next;
        onBackend(next.url);
        return new Client.Failover(next.url, addressedTo(next.url));
    }

    private void release() {
        if (!released) backends.release(backend);
        released = true;
    }

    private Request addressedTo(Url url) {
        Target below = request.target();
        return new Request(
                request.method(),
                url.scheme(),
                request.authority().isEmpty() ? url.authority().toString() : request.authority(),
                Target.of(Target.join(url.target(), below.rawPath()) + below.querySuffix()),
                request.version(),
                request.headers(),
                request.body());
    }
}
