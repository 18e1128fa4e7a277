package d2o.cache;

import static java.util.Objects.requireNonNull;

import d2o.cache.key.CachingRules;
import d2o.cache.key.ExchangeCachingRules;
import d2o.cache.key.ExchangeCachingRules.Partition;
import d2o.cache.key.OutboundCachingRules;
import d2o.cache.policy.Sharing;
import d2o.cache.purge.Purge;
import d2o.cache.purge.PurgeLog;
import d2o.config.Scope;
import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.core.Handler;
import d2o.core.Route;
import d2o.core.service.Service;
import d2o.core.service.StatusReporter;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import d2o.loop.Platform;
import d2o.redis.RedisSockets;
import d2o.store.RedisLocation;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One config's view of the server's cache, and the way in for all who use it. */
public final class HttpCache implements Service, StatusReporter {
    /** What {@code %{cache.result}x} asks of a call. */
    static final String LOG_VARIABLE = "cache.result";

    /** Or a client could keep any number of fetches open, by leaving each as soon as it has begun. */
    private static final int MAX_UNATTENDED_FILLS = 1024;

    private final Scope global;
    private final RedisSockets redis;
    private final AtomicInteger fills = new AtomicInteger();
    private final AtomicInteger unattendedFills = new AtomicInteger();
    private final PerLoop<Map<Route, Partition>> proxyPartitions = new PerLoop<>(_ -> new IdentityHashMap<>());
    private final PerLoop<Map<Route, Partition>> fragmentPartitions = new PerLoop<>(_ -> new IdentityHashMap<>());
    private @Nullable CacheStore store;
    private @Nullable PurgeLog purgeLog;

    private HttpCache(Scope global, RedisSockets redis) {
        this.global = global;
        this.redis = redis;
    }

    /** Only for use while the config is being compiled. */
    public static HttpCache of(Scope scope) {
        RedisSockets redis = RedisSockets.of(scope);
        return scope.services().shared(HttpCache.class, () -> new HttpCache(scope.global(), redis));
    }

    @Override
    public void start(Platform platform) {
        store = platform.lasting(CacheStore.class, () -> new CacheStore(platform.metrics()));
        store.resize(CacheDirectives.maxBytes(global), CacheDirectives.maxResponseBytes(global));
        RedisLocation location = global.get(RedisLocation.SETTING).orElse(null);
        if (location == null) return;
        PurgeLog.Position position = platform.lasting(PurgeLog.Position.class, PurgeLog.Position::new);
        purgeLog = new PurgeLog(
                redis, location.options(platform.privileges(), 0), location.prefix(), position, store::purge);
        if (position.isInUse()) purgeLog.follow(platform.loops().getFirst());
    }

    @Override
    public void close() {
        if (purgeLog != null) purgeLog.close();
    }

    /** The clients of this config must stay open for the fetches that have outlived their requests. */
    @Override
    public boolean isBusy() {
        return fills.get() > 0;
    }

    @Override
    public List<String> unfinishedWork() {
        return isBusy() ? List.of("responses that the cache is fetching: " + fills.get()) : List.of();
    }

    @Override
    public Table table() {
        return CacheCounters.TABLE;
    }

    @Override
    public void report(Loop loop, Rows rows) {
        rows.add(store().counters::row);
    }

    /**
     * Puts the cache in front of a fetcher that is tied to no exchange.
     *
     * @param destination where {@code origin} connects to
     * @param keysOnHeaders whether every field of a request is part of its key; otherwise only {@code vary} counts
     */
    public Fetcher around(Url destination, Fetcher origin, Sharing sharing, boolean keysOnHeaders) {
        return caching(new OutboundCachingRules(destination.authority().toString(), sharing, keysOnHeaders), origin);
    }

    /**
     * A handler to run just before the last of a path, which caches what that one answers under {@link
     * Sharing#EXPLICIT}. It stands aside for a handler that has {@code cache: ON}.
     */
    public Handler fragmentHandler() {
        return new FragmentHandler(this);
    }

    /**
     * Call it on {@code loop}. The future has the number of responses that this server had. It fails if the other
     * servers cannot be told.
     */
    public CompletableFuture<Integer> purge(Loop loop, Purge purge) {
        CompletableFuture<Integer> count = Purge.offLoop(loop, () -> store().purge(purge));
        return purgeLog == null ? count : count.thenCombine(purgeLog.append(loop, purge), (found, _) -> found);
    }

    /** Forgets everything that this server has stored. */
    public void clear() {
        store().clear();
    }

    CacheStore store() {
        return requireNonNull(store);
    }

    /** Whether the exchange's path has been seen to end in a proxy or FastCGI under {@code cache: ON}. */
    boolean isCachingAlready(Exchange exchange) {
        return proxyPartitions.get(exchange.loop()).containsKey(exchange.route());
    }

    Fetcher decorate(Exchange exchange, Fetcher origin) {
        FragmentHandler.markBorrowed(exchange);
        return caching(
                new ExchangeCachingRules(exchange, partition(exchange, Sharing.STANDARD), origin.context()), origin);
    }

    Partition partition(Exchange exchange, Sharing sharing) {
        Map<Route, Partition> known =
                (sharing == Sharing.STANDARD ? proxyPartitions : fragmentPartitions).get(exchange.loop());
        Partition partition = known.get(exchange.route());
        if (partition == null) {
            String name = (sharing + " " + exchange.host().name() + " "
                            + exchange.route().key())
                    .intern();
            partition = new Partition(name, sharing, store().scriptHeaders(name));
            known.put(exchange.route(), partition);
        }
        return partition;
    }

    Fetcher caching(CachingRules rules, Fetcher origin) {
        return (loop, request, listener) -> {
            if (rules.bypasses() || CacheBypass.isNeededFor(request)) {
                return new CacheBypass(store(), rules, request, listener).start(loop, origin);
            }
            if (purgeLog != null) purgeLog.follow(loop);
            request.body().close(null);
            CacheLookup lookup = new CacheLookup(this, rules, origin, loop, request, listener);
            lookup.start();
            return lookup;
        };
    }

    void onFillStarted() {
        fills.incrementAndGet();
    }

    boolean admitUnattendedFill() {
        if (unattendedFills.incrementAndGet() <= MAX_UNATTENDED_FILLS) return true;
        unattendedFills.decrementAndGet();
        return false;
    }

    void onFillEnded(boolean wasUnattended) {
        fills.decrementAndGet();
        if (wasUnattended) unattendedFills.decrementAndGet();
    }
}
