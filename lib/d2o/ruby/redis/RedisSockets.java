package d2o.ruby.redis;

import d2o.client.Dialer;
import d2o.config.Scope;
import d2o.core.Loop;
import d2o.core.PerLoop;
import d2o.core.Service;
import d2o.ruby.redis.RedisFailure.Kind;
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
    private final PerLoop<SequencedSet<Link>> open = new PerLoop<>(_ -> new LinkedHashSet<>());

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
    Link open(Loop loop, RedisOptions options) {
        SequencedSet<Link> links = open.get(loop);
        if (links.size() >= KEPT) {
            links.stream().filter(Link::isIdle).findFirst().ifPresent(Link::retire);
        }
        if (links.size() >= LIMIT) return null;
        Link link = new Link(loop, options, links::remove);
        links.add(link);
        link.open(dialer.connect(loop, options.address()));
        return link;
    }

    void touch(Loop loop, Link link) {
        open.get(loop).addLast(link);
    }

    @Override
    public void close() {
        open.forEach(links -> List.copyOf(links).forEach(link -> link.fail(Kind.CONNECTION, "the server is stopping")));
    }
}
