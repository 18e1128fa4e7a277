package d2o.upstream;

import d2o.client.Client;
import d2o.client.ClientOptions;
import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.config.SpellingSuggestions;
import d2o.core.Fetcher;
import d2o.core.service.Service;
import d2o.core.service.StatusReporter;
import d2o.http.PlainPath;
import d2o.http.Request;
import d2o.http.Target;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.metrics.Collector;
import d2o.metrics.Samples;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The upstreams of one config. Each takes over the state of its namesake in the config before. */
public final class Upstreams implements Service, StatusReporter, Collector {
    public static final Feature FEATURE = Feature.of(
            "Upstreams",
            Directive.named("upstreams")
                    .at(Level.GLOBAL)
                    .doc("Names groups of backends, which `upstream://NAME/path` then reaches. Each has `backends`, and"
                            + " may have `balancer`, `hash-key`, `health`, `ejection`, `retry`, `max-requests` and"
                            + " `queue`; see [Upstreams](upstreams.md). Default: none.")
                    .example("upstreams: {app: {backends: [\"http://127.0.0.1:3000\", \"http://127.0.0.1:3001\"]}}")
                    .does(
                            Directive.Phase.AFTER_SETTINGS,
                            (node, scope) -> of(scope).define(node, scope)));

    private static final Table TABLE = Table.ofServer(
            "upstreams",
            "Upstream health",
            List.of("Upstream", "Backend", "State", "Role", "Weight", "Open", "Queued", "Requests", "Failures"));

    /** The upstreams of the config that takes the requests. It lasts as long as the server. */
    private static final class Active {
        volatile Map<String, Upstream> byName = Map.of();
    }

    private final Client client;
    private final Map<String, Upstream> byName = new LinkedHashMap<>();

    private Upstreams(Client client) {
        this.client = client;
    }

    /** Only for use while the config is being compiled. */
    public static Upstreams of(Scope scope) {
        Client client = Client.of(scope);
        return scope.services().shared(Upstreams.class, () -> new Upstreams(client));
    }

    /** Makes an upstream of the backends that stand in a path's own directive. */
    public Upstream inline(Node node, Scope scope) {
        UpstreamOptions options = UpstreamOptions.parse(node);
        if (options.backends().isEmpty()) throw node.error("list at least one backend");
        return add(scope.location(), options, scope);
    }

    public Upstream inline(Url backend, Scope scope) {
        return add(scope.location(), UpstreamOptions.of(List.of(new BackendSpec(backend, 1, false))), scope);
    }

    /** In the config's order. */
    public Collection<Upstream> all() {
        return byName.values();
    }

    /** @throws IllegalArgumentException if there is none of this name */
    public Upstream named(String name) {
        Upstream upstream = byName.get(name);
        if (upstream != null) return upstream;
        String hint = SpellingSuggestions.suggest(name, byName.keySet());
        throw new IllegalArgumentException(
                "there is no upstream \"" + name + "\"; " + (hint == null ? "define it under `upstreams`" : hint));
    }

    /** As {@link #fetcher(Url, ClientOptions, String)}, with the key that the upstream's config asks for. */
    public Fetcher fetcher(Url url, ClientOptions options) {
        return fetcher(url, options, null);
    }

    /**
     * Fetches a request that was made for {@code url}, which {@link UpstreamUrls#parse} has read: from its upstream, if
     * it names one, and else from its host. Safe on any thread.
     *
     * @throws IllegalArgumentException if there is no such upstream
     */
    public Fetcher fetcher(Url url, ClientOptions options, @Nullable String hashKey) {
        String name = UpstreamUrls.nameIn(url);
        if (name == null) return client.to(url, options);
        Upstream upstream = named(name);
        return (loop, request, listener) -> {
            String key = hashKey == null ? upstream.hashKeyOf(request, () -> "") : hashKey;
            return upstream.fetcher("/", options, key).fetch(loop, forAnyBackend(request, name), listener);
        };
    }

    @Override
    public void start(Platform platform) {
        Map<String, Upstream> former = platform.lasting(Active.class, Active::new).byName;
        for (Upstream upstream : all()) {
            Upstream namesake = former.get(upstream.name());
            if (namesake != null) upstream.takeOverFrom(namesake);
        }
    }

    @Override
    public void activate(Platform platform) {
        platform.lasting(Active.class, Active::new).byName = byName;
        UpstreamMetrics.countFor(byName.keySet(), platform.metrics());
        all().forEach(upstream -> upstream.activate(platform.loops().getFirst()));
    }

    @Override
    public void deactivate() {
        all().forEach(Upstream::deactivate);
    }

    @Override
    public void close() {
        all().forEach(Upstream::close);
    }

    @Override
    public void collect(Samples samples) {
        all().forEach(upstream -> UpstreamMetrics.collect(upstream, samples));
    }

    @Override
    public Table table() {
        return TABLE;
    }

    @Override
    public void report(Loop loop, Rows rows) {
        for (Upstream upstream : all()) {
            for (Backend backend : upstream.backends()) rows.add(() -> cells(upstream, backend));
        }
    }

    private static List<?> cells(Upstream upstream, Backend backend) {
        return List.of(
                upstream.name(),
                backend.name(),
                backend.state(),
                backend.spec.backup() ? "backup" : "primary",
                backend.spec.weight(),
                backend.openRequests(),
                upstream.queuedRequests(),
                backend.requests(),
                backend.failures());
    }

    /** No dots in the target may climb out of a backend's own path. */
    private static Request forAnyBackend(Request request, String name) {
        Target target = request.target();
        return new Request(
                request.method(),
                request.scheme(),
                request.authority().equals(name) ? "" : request.authority(),
                Target.of(PlainPath.of(target.rawPath(), target.path()) + target.querySuffix()),
                request.version(),
                request.headers(),
                request.body());
    }

    private void define(Node node, Scope scope) {
        for (Node.Entry entry : node.entries()) {
            String name = entry.key().text();
            if (entry.overridden()) continue;
            if (!UpstreamUrls.isName(name))
                throw entry.key().expected("a name of lower-case letters, digits, `-`, `_` and `.`");
            if (byName.containsKey(name)) throw entry.key().error("the upstream \"" + name + "\" is defined twice");
            add(name, UpstreamOptions.parse(entry.value()), scope);
        }
    }

    private Upstream add(String name, UpstreamOptions options, Scope scope) {
        Upstream upstream = new Upstream(name, options, client, ClientOptions.from(scope.settings()));
        byName.put(name, upstream);
        return upstream;
    }
}
