package d2o.upstream;

import static java.util.Objects.requireNonNull;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.core.Connection;
import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.http.Request;
import d2o.loop.Loop;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A group of backends that serve the same requests, as one config has it. All loops share it. */
public final class Upstream {
    final UpstreamOptions options;
    final Client client;
    private final String name;

    /** For the probes. A request brings its own. */
    private final ClientOptions clientOptions;

    // These three are taken over from the former config, before the first request.
    private AtomicReference<LoadBalancer> balancer;
    private RetryBudget retryBudget = new RetryBudget();
    private WaitQueue queue = new WaitQueue();

    private @Nullable HealthProber prober;
    private volatile boolean closed;

    Upstream(String name, UpstreamOptions options, Client client, ClientOptions clientOptions) {
        this.name = name;
        this.options = options;
        this.client = client;
        this.clientOptions = clientOptions;
        this.balancer = new AtomicReference<>(new LoadBalancer(options.backends(), List.of()));
    }

    /** For one that stands inline, the host and the path that it serves. */
    public String name() {
        return name;
    }

    public List<Backend> backends() {
        return balancer().backends;
    }

    public int queuedRequests() {
        return queue.length();
    }

    /** Requests that are under way finish where they are. Safe on any thread, Fibers included. */
    public void replaceBackends(List<BackendSpec> specs) {
        List<BackendSpec> wanted = BackendSpec.merged(specs);
        // Discovery mostly finds what it found before, which must not restart the round-robin order.
        balancer.updateAndGet(
                former -> former.backends.stream().map(Backend::spec).toList().equals(wanted)
                        ? former
                        : new LoadBalancer(wanted, former.backends));
        queue.wakeFirst();
    }

    /**
     * Fetches from one backend or another. A request's target goes below the backend's own path and {@code base}, and
     * an empty authority stands for the backend's.
     *
     * @param hashKey requests with the same key go to the same backend
     */
    public Fetcher fetcher(String base, ClientOptions clientOptions, @Nullable String hashKey) {
        return (loop, request, listener) ->
                new UpstreamCall(this, loop, base, clientOptions, hashKey, request, listener).start();
    }

    /** What {@code hash-key} makes of a client's request; null if there is no key. */
    public @Nullable String hashKeyOf(Exchange exchange) {
        return options.hashKey() == null ? null : hashKeyOf(exchange.request(), () -> clientAddress(exchange));
    }

    @Nullable
    String hashKeyOf(Request request, Supplier<String> clientAddress) {
        return options.hashKey() == null ? null : options.hashKey().of(request, clientAddress);
    }

    LoadBalancer balancer() {
        return requireNonNull(balancer.get());
    }

    RetryBudget retryBudget() {
        return retryBudget;
    }

    WaitQueue queue() {
        return queue;
    }

    boolean isClosed() {
        return closed;
    }

    void log(Loop loop, Backend backend, String event) {
        loop.platform().errorLog().log("upstream " + name + ": backend " + backend.name() + " " + event);
    }

    /** Backends that a script has set stay, unless the config's own list has changed. */
    void takeOverFrom(Upstream former) {
        retryBudget = former.retryBudget;
        queue = former.queue;
        if (options.backends().equals(former.options.backends())) balancer = former.balancer;
        else balancer.set(new LoadBalancer(options.backends(), former.backends()));
    }

    /** @param loop the one that probes, which is the same for every config */
    void activate(Loop loop) {
        HealthCheck check = options.health();
        if (check == null) {
            loop.execute(() -> backends().forEach(backend -> backend.health.forgetProbes()));
            return;
        }
        prober = new HealthProber(this, loop, check, clientOptions);
        prober.start();
    }

    void deactivate() {
        if (prober != null) prober.stop();
        prober = null;
    }

    void close() {
        closed = true;
        deactivate();
    }

    private static String clientAddress(Exchange exchange) {
        Connection.Address peer = exchange.connection().remote();
        String forwardedFor = String.join(",", exchange.request().headers().getAll("x-forwarded-for"));
        return exchange.site()
                .settings()
                .get(CoreSettings.TRUSTED_PROXIES)
                .client(peer == null ? "" : peer.host(), forwardedFor);
    }
}
