package d2o.handler.proxy;

import d2o.config.Attributes;
import d2o.config.Node;
import d2o.http.Url;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Chooses among the backends of one path. Each loop keeps its own turn; health and loads are the whole server's. */
final class LoadBalancer {
    private static final int MAX_WEIGHT = 256;

    enum Balancer {
        ROUND_ROBIN,
        LEAST_CONN
    }

    private final List<ProxyBackend> all;
    private final Balancer balancer;
    private final PerLoop<Rotation> rotations = new PerLoop<>(Rotation::new);

    private LoadBalancer(List<ProxyBackend> all, Balancer balancer) {
        this.all = all;
        this.balancer = balancer;
    }

    static LoadBalancer of(Url url) {
        return new LoadBalancer(List.of(new ProxyBackend(url, 1)), Balancer.ROUND_ROBIN);
    }

    /** Reads a URL, a list of backends, or a mapping of {@code backends} and {@code balancer}. */
    static LoadBalancer parse(Node node) {
        Node list = node;
        Balancer balancer = Balancer.ROUND_ROBIN;
        if (node.isMapping()
                && node.entries().stream().noneMatch(entry -> entry.key().is("url"))) {
            Attributes keys = node.attributes("backends", "balancer");
            list = keys.require("backends");
            balancer = keys.get("balancer")
                    .map(name -> name.choice(Balancer.class))
                    .orElse(balancer);
        }
        if (list.oneOrMany().isEmpty()) throw list.error("list at least one backend");
        return new LoadBalancer(
                list.oneOrMany().stream().map(LoadBalancer::backend).toList(), balancer);
    }

    /** Reads {@code unix:/path/to/socket:/base}. */
    static LoadBalancer parseSocket(Node node) {
        String text = node.text();
        int base = text.indexOf(":/", "unix:".length());
        String socket = base < 0 ? text : text.substring(0, base);
        if (!socket.matches("unix:[^\\]]+")) throw node.expected("unix:/path/to/socket:/base");
        try {
            return of(Url.parse("http://[" + socket + "]" + (base < 0 ? "/" : text.substring(base + 1))));
        } catch (IllegalArgumentException e) {
            throw node.error(String.valueOf(e.getMessage()));
        }
    }

    private static ProxyBackend backend(Node node) {
        if (!node.isMapping()) return new ProxyBackend(node.url(), 1);
        Attributes keys = node.attributes("url", "weight");
        int weight =
                keys.get("weight").map(value -> value.intBetween(1, MAX_WEIGHT)).orElse(1);
        return new ProxyBackend(keys.require("url").url(), weight);
    }

    /** A backend that is not among {@code tried}, if one is left. {@link #release} must follow. */
    @Nullable
    ProxyBackend take(Loop loop, List<ProxyBackend> tried) {
        if (all.size() == 1) return tried.isEmpty() ? all.getFirst() : null;
        Rotation rotation = rotations.get(loop);
        ProxyBackend chosen = rotation.choose(backend -> !backend.isResting() && !tried.contains(backend));
        // A backend that was dead a moment ago is a better bet than a certain 502.
        if (chosen == null) chosen = rotation.choose(backend -> !tried.contains(backend));
        if (chosen == null) return null;
        chosen.take();
        if (weighsLoads()) chosen.inUse.incrementAndGet();
        return chosen;
    }

    void release(ProxyBackend backend) {
        if (weighsLoads()) backend.inUse.decrementAndGet();
    }

    private boolean weighsLoads() {
        return balancer == Balancer.LEAST_CONN && all.size() > 1;
    }

    private boolean isBetter(ProxyBackend one, ProxyBackend other) {
        return weighsLoads() && (long) one.inUse.get() * other.weight < (long) other.inUse.get() * one.weight;
    }

    private final class Rotation {
        private int turn;
        private int takenThisTurn;

        Rotation(Loop loop) {
            turn = loop.index() % all.size();
        }

        /** Looks from the one whose turn it is, so that equal loads are settled by weight too. */
        @Nullable
        ProxyBackend choose(Predicate<ProxyBackend> eligible) {
            int best = -1;
            for (int step = 0; step < all.size(); step++) {
                int index = (turn + step) % all.size();
                if (eligible.test(all.get(index)) && (best < 0 || isBetter(all.get(index), all.get(best))))
                    best = index;
            }
            if (best < 0) return null;
            takenThisTurn = best == turn ? takenThisTurn + 1 : 1;
            turn = best;
            if (takenThisTurn == all.get(best).weight) {
                turn = (best + 1) % all.size();
                takenThisTurn = 0;
            }
            return all.get(best);
        }
    }
}
