package d2o.store;

import static java.util.Objects.requireNonNull;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Scope;
import d2o.core.service.Service;
import d2o.core.settings.Setting;
import d2o.core.settings.Settings;
import d2o.loop.Platform;
import d2o.os.Privileges;
import d2o.redis.RedisSockets;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One config's store: its directives, and the backend that they choose. */
public final class Store implements Service {
    private static final Setting<Long> MAX_BYTES = Setting.withDefault(64L << 20);
    private static final long LARGEST_VALUE = 256L << 20;

    public static final Feature FEATURE = Feature.of(
            "Shared state",
            Directive.named("store.max-bytes")
                    .at(Level.GLOBAL)
                    .doc(
                            "How much memory [`H2O::Store`](state.md) may take: half for `set` and `fetch`, half for `add` and `incr`. One"
                                    + " value may take an eighth, on Redis too. Default: 67108864 (64 MiB).")
                    .example("store.max-bytes: 268435456")
                    .sets(MAX_BYTES, node -> node.longBetween(4096, Long.MAX_VALUE)),
            Directive.named("store.redis")
                    .at(Level.GLOBAL)
                    .doc("Keeps `H2O::Store` in Redis, so that servers share it, and sends each purge of the"
                            + " [cache](cache.md) to all of them. Give"
                            + " `redis://[[user]:password@]host[:port][/db]`, with `rediss://` for TLS, or a mapping of that"
                            + " `url`, a `prefix` for the keys (`d2o:`), a `timeout` in seconds (2), and for TLS a `ca-file`, a"
                            + " `certificate-file` and a `key-file`. Default: the store is in memory.")
                    .example("store.redis: redis://127.0.0.1:6379/0")
                    .does(
                            Directive.Phase.SETTINGS,
                            (node, scope) ->
                                    scope.set(RedisLocation.SETTING, Optional.of(RedisLocation.parse(node, scope)))));

    private final Settings global;
    private final RedisSockets sockets;
    private @Nullable StoreBackend backend;
    private @Nullable SingleFlight singleFlight;

    private Store(Settings global, RedisSockets sockets) {
        this.global = global;
        this.sockets = sockets;
    }

    /** Only for use while the config is being compiled. */
    public static Store of(Scope scope) {
        RedisSockets sockets = RedisSockets.of(scope);
        return scope.services()
                .shared(Store.class, () -> new Store(scope.global().settings(), sockets));
    }

    @Override
    public void check() {
        global.get(RedisLocation.SETTING).ifPresent(redis -> redis.options(Privileges.OWN, maxValueBytes()));
    }

    @Override
    public void start(Platform platform) {
        RedisLocation redis = global.get(RedisLocation.SETTING).orElse(null);
        if (redis != null) {
            backend = new RedisBackend(
                    sockets,
                    redis.options(platform.privileges(), maxValueBytes()),
                    redis.prefix(),
                    platform.errorLog());
            singleFlight = new SingleFlight();
            return;
        }
        MemoryBackend memory = platform.lasting(MemoryBackend.class, MemoryBackend::new);
        memory.resize(global.get(MAX_BYTES));
        backend = memory;
        singleFlight = platform.lasting(SingleFlight.class, SingleFlight::new);
    }

    /** Between specs. A store on Redis is left alone. */
    public void clear() {
        if (backend instanceof MemoryBackend memory) memory.clear();
    }

    public StoreBackend backend() {
        return requireNonNull(backend);
    }

    public SingleFlight singleFlight() {
        return requireNonNull(singleFlight);
    }

    public long maxValueBytes() {
        return Math.min(global.get(MAX_BYTES) / 8, LARGEST_VALUE);
    }
}
