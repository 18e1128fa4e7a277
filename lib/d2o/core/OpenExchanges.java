package d2o.core;

import io.netty.util.concurrent.FastThreadLocal;
import java.util.ArrayList;
import java.util.List;

/**
 * The exchanges of one loop that have not ended, so that a reload can wait for those of the old config. Confined to
 * the loop. It is a ring of links because every request joins and leaves it, and should hash nothing for that.
 */
public final class OpenExchanges {
    static class Link {
        private Link older = this;
        private Link newer = this;

        final void unlink() {
            older.newer = newer;
            newer.older = older;
            // An ended exchange may be kept, and must not keep its neighbours.
            older = this;
            newer = this;
        }
    }

    private static final FastThreadLocal<OpenExchanges> CURRENT = new FastThreadLocal<>() {
        @Override
        protected OpenExchanges initialValue() {
            return new OpenExchanges();
        }
    };

    private final Link ends = new Link();

    private OpenExchanges() {}

    /** Call it on the loop itself, not on a Fiber. */
    public static OpenExchanges ofThisLoop() {
        return CURRENT.get();
    }

    void add(Link link) {
        link.older = ends.older;
        link.newer = ends;
        ends.older.newer = link;
        ends.older = link;
    }

    /** Those that a config is serving, the oldest first. */
    @SuppressWarnings("ReferenceEquality") // A site is only ever the same as itself.
    public List<Exchange> of(Site site) {
        List<Exchange> found = new ArrayList<>();
        for (Link link = ends.newer; link instanceof Lifetime open; link = link.newer) {
            if (open.exchange().site() == site) found.add(open.exchange());
        }
        return found;
    }
}
