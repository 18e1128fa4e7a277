package d2o.upstream;

import d2o.loop.Loop;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds a backend for each try of one request, and none twice. */
final class BackendSelection {
    /** A later tier is used only if the earlier ones have no backend, and not if theirs are merely full. */
    private enum Tier {
        PRIMARY,
        BACKUP,
        /** A backend that failed a moment ago is a better bet than a certain error. */
        EJECTED;

        private static final List<Tier> ALL = List.of(values());

        boolean has(Backend backend) {
            if (backend.health.isDown()) return false;
            return this == EJECTED || (backend.spec.backup() == (this == BACKUP) && backend.health.isDueForRequests());
        }
    }

    private final Upstream upstream;
    private final Loop loop;
    private final @Nullable String hashKey;

    /** By their health, which stays the same object when a script replaces the list. */
    private final List<BackendHealth> tried = new ArrayList<>(1);

    BackendSelection(Upstream upstream, Loop loop, @Nullable String hashKey) {
        this.upstream = upstream;
        this.loop = loop;
        this.hashKey = hashKey;
    }

    int tries() {
        return tried.size();
    }

    /** Whether any backend is left to try, full or not. */
    boolean hasCandidate() {
        return mayTryAgain() && upstream.balancer().hasAny(backend -> isUntriedIn(Tier.EJECTED, backend));
    }

    /** Opens a place on the next backend; null if there is none with room. */
    @Nullable
    Attempt next() {
        return next(_ -> true);
    }

    @Nullable
    Attempt next(Predicate<BackendHealth> acceptable) {
        if (!mayTryAgain()) return null;
        LoadBalancer balancer = upstream.balancer();
        for (Tier tier : Tier.ALL) {
            Predicate<Backend> eligible = backend -> isUntriedIn(tier, backend) && acceptable.test(backend.health);
            if (balancer.hasAny(eligible)) return open(balancer, eligible);
        }
        return null;
    }

    private @Nullable Attempt open(LoadBalancer balancer, Predicate<Backend> eligible) {
        int limit = upstream.options.maxRequests();
        Predicate<Backend> withRoom = backend -> backend.openRequests() < limit && eligible.test(backend);
        // Another loop may take the last place in between.
        for (Backend chosen;
                (chosen = balancer.choose(loop, upstream.options.balancer(), hashKey, withRoom)) != null; ) {
            if (!chosen.tryOpenRequest(limit)) continue;
            tried.add(chosen.health);
            return new Attempt(upstream, loop, chosen);
        }
        return null;
    }

    private boolean mayTryAgain() {
        return tried.size() < RetryPolicy.MAX_TRIES && !upstream.isClosed();
    }

    private boolean isUntriedIn(Tier tier, Backend backend) {
        return tier.has(backend) && !tried.contains(backend.health);
    }
}
