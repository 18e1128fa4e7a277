package d2o.redis;

import d2o.config.Scope;
import d2o.core.service.Service;
import d2o.dial.ClientTlsFiles;
import d2o.dial.ClientTlsOptions;
import d2o.dial.Dialer;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import d2o.os.Privileges;
import d2o.redis.RedisFailure.Kind;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Bounds and closes one config's sockets to Redis, even if a script makes a client for each request and drops it. */
public final class RedisSockets implements Service {
    /** Past this many on a loop, each new one closes the idle one that was used longest ago. */
    private static final int MAX_BEFORE_EVICTION = 64;

    private static final int MAX_OPEN = 4096;

    private final Dialer dialer;

    /** The most recently used come last. */
    private final PerLoop<SequencedSet<RedisSocket>> open = new PerLoop<>(_ -> new LinkedHashSet<>());

    private final Map<ClientTlsFiles, ClientTlsOptions> tlsOptions = new ConcurrentHashMap<>();

    private RedisSockets(Dialer dialer) {
        this.dialer = dialer;
    }

    /** Only for use while the config is being compiled. */
    public static RedisSockets of(Scope scope) {
        Dialer dialer = Dialer.of(scope);
        return scope.services().shared(RedisSockets.class, () -> new RedisSockets(dialer));
    }

    /** Reads the files once for each config, so that a script's clients share one TLS context. */
    public ClientTlsOptions tlsOptions(ClientTlsFiles files) {
        return tlsOptions.computeIfAbsent(files, _ -> files.load(Privileges.OWN));
    }

    /** Returns null at the limit. */
    @Nullable
    RedisSocket open(Loop loop, RedisOptions options) {
        SequencedSet<RedisSocket> sockets = open.get(loop);
        if (sockets.size() >= MAX_BEFORE_EVICTION) {
            sockets.stream().filter(RedisSocket::isIdle).findFirst().ifPresent(RedisSocket::retire);
        }
        if (sockets.size() >= MAX_OPEN) return null;
        RedisSocket socket = new RedisSocket(loop, options, sockets::remove);
        sockets.add(socket);
        socket.open(dialer.connect(loop, options.address(), options.tls()));
        return socket;
    }

    void touch(Loop loop, RedisSocket socket) {
        open.get(loop).addLast(socket);
    }

    @Override
    public void close() {
        open.forEach(sockets ->
                List.copyOf(sockets).forEach(socket -> socket.fail(Kind.CONNECTION, "the server is stopping")));
    }
}
