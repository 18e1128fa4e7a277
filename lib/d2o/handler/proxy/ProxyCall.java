package d2o.handler.proxy;

import static java.util.Objects.requireNonNull;

import d2o.client.Client;
import d2o.core.Exchange;
import d2o.core.Preloads;
import d2o.core.Timeline.Step;
import d2o.http.Body;
import d2o.http.Failure;
import d2o.http.Headers;
import d2o.http.Request;
import d2o.http.Response;
import d2o.http.Url;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One exchange's call to a backend: moves on from those that cannot be reached, and brings back the outcome. */
final class ProxyCall implements Client.Listener {
    private final Exchange exchange;
    private final LoadBalancer backends;
    private final ForwardingRules forwarding;
    private final boolean tunnel;
    private List<ProxyBackend> unreachable = List.of();
    private ProxyBackend backend;

    ProxyCall(Exchange exchange, LoadBalancer backends, ForwardingRules forwarding, boolean tunnel) {
        this.exchange = exchange;
        this.backends = backends;
        this.forwarding = forwarding;
        this.tunnel = tunnel;
        this.backend = requireNonNull(backends.take(exchange.loop(), unreachable));
    }

    Url backend() {
        return backend.url;
    }

    /** What the current backend is to be sent, but for the body. */
    Request request() {
        return forwarding.request(exchange, backend.url, tunnel);
    }

    /** Call it once, when the exchange has ended. */
    void release() {
        backends.release(backend);
    }

    @Override
    public void onStep(Step step) {
        exchange.timeline().mark(step);
        if (step == Step.UPSTREAM_REQUEST_BEGIN) backend.markAlive();
    }

    @Override
    public Client.@Nullable Failover onUnreachable(Failure failure) {
        backend.markDead();
        unreachable = Stream.concat(unreachable.stream(), Stream.of(backend)).toList();
        ProxyBackend next = backends.take(exchange.loop(), unreachable);
        if (next == null) return null;
        exchange.logError(failure.detail() + "; trying " + next.url.origin());
        backends.release(backend);
        backend = next;
        return new Client.Failover(next.url, request());
    }

    @Override
    public void onInformational(int status, Headers headers) {
        // The client gets its own 100 when its body is first read.
        if (status == 100) return;
        forwarding.editHints(headers);
        Preloads.push(exchange, headers);
        exchange.inform(status, headers);
    }

    @Override
    public @Nullable Body onTunnel() {
        return TunnelRules.clientSide(exchange);
    }

    @Override
    public void onResponse(Response response) {
        forwarding.editResponse(exchange, backend.url, response);
        Preloads.push(exchange, response.headers());
        exchange.respondOrFollow(response);
    }

    @Override
    public void onFailure(Failure failure) {
        exchange.fail(failure);
    }
}
