package d2o.client;

import static java.util.Objects.requireNonNull;

import d2o.dial.Dialer;
import d2o.dial.Endpoint;
import d2o.http.Authority;
import d2o.http.Request;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.loop.SharedLimit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One loop's share of the client. A pool exists only while it has a connection or a call that waits for one. */
final class ConnectionPools {
    /** A backend that stalls takes three quarters at most, the next three quarters of the rest, and so on. */
    private static final int HELD_PER_FREE = 3;

    private final Loop loop;
    private final Dialer dialer;
    private final Map<Endpoint, ConnectionPool> pools = new HashMap<>();

    /** The connections to each backend, also those that are still being made. */
    private final Map<Authority, AtomicLong> connections = new HashMap<>();

    /** This loop's part of {@code proxy.max-connections}, which the first call's options give. */
    private @Nullable SharedLimit limit;

    private int http2Credit;
    private boolean closed;

    ConnectionPools(Loop loop, Dialer dialer) {
        this.loop = loop;
        this.dialer = dialer;
    }

    Loop loop() {
        return loop;
    }

    Dialer dialer() {
        return dialer;
    }

    ConnectionPool poolFor(Url origin, Request request, ClientOptions options) {
        Endpoint endpoint = endpoint(origin, request, options, triesHttp2(origin, request, options));
        ConnectionPool pool = pools.get(endpoint);
        if (pool == null) {
            pool = new ConnectionPool(this, endpoint);
            pools.put(endpoint, pool);
        }
        return pool;
    }

    void forEach(Consumer<ConnectionPool> action) {
        pools.values().forEach(action);
    }

    void forget(Endpoint endpoint, ConnectionPool pool) {
        pools.remove(endpoint, pool);
    }

    /** Null if one more connection may be made, which {@link #connectionGone} must then follow. Otherwise, why not. */
    @Nullable
    String admitConnection(Authority backend, ClientOptions options) {
        if (limit == null) {
            int size =
                    Math.ceilDiv(options.maxConnections, loop.platform().loops().size());
            limit = new SharedLimit(size, HELD_PER_FREE, HELD_PER_FREE, () -> true);
        }
        AtomicLong held = connections.computeIfAbsent(backend, _ -> new AtomicLong());
        if (limit.tryTake(held, 1)) return null;
        if (held.get() == 0) connections.remove(backend);
        return limit.used() >= limit.size()
                ? "this loop has used its part of proxy.max-connections"
                : "this backend has used its share of proxy.max-connections";
    }

    void connectionGone(Authority backend) {
        AtomicLong held = requireNonNull(connections.get(backend));
        requireNonNull(limit).giveBack(held, 1);
        if (held.get() == 0) connections.remove(backend);
    }

    boolean isClosed() {
        return closed;
    }

    void close() {
        closed = true;
        List.copyOf(pools.values()).forEach(ConnectionPool::close);
    }

    private static Endpoint endpoint(Url origin, Request request, ClientOptions options, boolean http2) {
        return new Endpoint(
                new Authority(origin.authority().host(), origin.port()),
                origin.isSecure() ? options.tls : null,
                origin.isSecure() ? tlsName(origin, request, options) : "",
                http2 ? options.maxStreams : 0,
                options.preamble,
                options.tunnelGate);
    }

    private static String tlsName(Url origin, Request request, ClientOptions options) {
        Authority named = options.tlsNamesOrigin ? null : Authority.parse(request.authority());
        if (named == null) named = origin.authority();
        return named.unixPath() == null ? named.bareHost() : Client.UNIX_HOST;
    }

    private boolean triesHttp2(Url origin, Request request, ClientOptions options) {
        if (options.http2Ratio == 0 || RequestHeadRules.asksForTunnel(request)) return false;
        if (!origin.isSecure()) return options.cleartextHttp2;
        http2Credit += options.http2Ratio;
        if (http2Credit < 100) return false;
        http2Credit -= 100;
        return true;
    }
}
