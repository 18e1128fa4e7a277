package d2o.redis;

import d2o.config.Scope;
import d2o.core.service.Service;
import d2o.dial.Dialer;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import d2o.redis.RedisFailure.Kind;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/** Bounds and closes one config's sockets to Redis, even if a script makes a client for each request and drops it. */
public final class RedisSockets implements Service {
    /** Past this many on a loop, each new one closes the idle one that was used longest ago. */
    private static final int KEPT = 64;

    private static final int LIMIT = 4096;

    private final Dialer dialer;

    /** The most recently used come last. */
    private final PerLoop<SequencedSet<RedisSocket>> open = new PerLoop<>(_ -> new LinkedHashSet<>());

    private RedisSockets(Dialer dialer) {
        this.dialer = dialer;
    }

    /** Only for use while the config is being compiled. */
    public static RedisSockets of(Scope scope) {
        Dialer dialer = Dialer.of(scope);
        return scope.services().shared(RedisSockets.class, () -> new RedisSockets(dialer));
    }

    /** Returns null at the limit. */
    @Nullable
    RedisSocket open(Loop loop, RedisOptions options) {
        SequencedSet<RedisSocket> links = open.get(loop);
        if (links.size() >= KEPT) {
            links.stream().filter(RedisSocket::isIdle).findFirst().ifPresent(RedisSocket::retire);
        }
        if (links.size() >= LIMIT) return null;
        RedisSocket link = new RedisSocket(loop, options, links::remove);
        links.add(link);
        link.open(dialer.connect(loop, options.address()));
        return link;
    }

    void touch(Loop loop, RedisSocket link) {
        open.get(loop).addLast(link);
    }

    @Override
    public void close() {
        open.forEach(links -> List.copyOf(links).forEach(link -> link.fail(Kind.CONNECTION, "the server is stopping")));
    }
}
