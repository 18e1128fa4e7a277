package d2o.upstream;

import static java.util.function.Function.identity;
import static java.util.stream.Collectors.toMap;

import d2o.http.Url;
import d2o.loop.Loop;
import d2o.loop.PerLoop;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Chooses among a fixed list of backends. Each loop keeps its own place in the round-robin order. */
final class LoadBalancer {
    enum Method {
        ROUND_ROBIN,
        LEAST_CONN
    }

    /** Spreads the bits of a key's hash code over a long. */
    private static final long GOLDEN_RATIO = 0x9e3779b97f4a7c15L;

    final List<Backend> backends;
    private final PerLoop<Rotation> rotations = new PerLoop<>(Rotation::new);

    /** @param former those of them that stay keep their health and their counts */
    LoadBalancer(List<BackendSpec> specs, List<Backend> former) {
        Map<Url, Backend> byUrl = former.stream().collect(toMap(backend -> backend.spec.url(), identity()));
        this.backends = BackendSpec.merged(specs).stream()
                .map(spec -> new Backend(spec, byUrl.get(spec.url())))
                .toList();
    }

    boolean hasAny(Predicate<Backend> eligible) {
        for (int i = 0; i < backends.size(); i++) {
            if (eligible.test(backends.get(i))) return true;
        }
        return false;
    }

    /** @param hashKey if there is one, it decides in place of {@code method} */
    @Nullable
    Backend choose(Loop loop, Method method, @Nullable String hashKey, Predicate<Backend> eligible) {
        if (backends.size() < 2) return hasAny(eligible) ? backends.getFirst() : null;
        if (hashKey != null && !hashKey.isEmpty()) return highestScore(hashKey, eligible);
        return rotations.get(loop).choose(method, eligible);
    }

    /**
     * Rendezvous hashing: each backend draws a score from the key and its own URL. So a backend that comes or goes moves
     * only its own keys, and servers with the same backends agree, in whatever order they list them.
     */
    private @Nullable Backend highestScore(String key, Predicate<Backend> eligible) {
        long keySeed = key.hashCode() * GOLDEN_RATIO;
        Backend best = null;
        double bestScore = -1;
        for (Backend backend : backends) {
            if (!eligible.test(backend)) continue;
            double draw = new SplittableRandom(keySeed ^ backend.hashSeed).nextDouble();
            double score = backend.spec.weight() / -Math.log(draw);
            if (score > bestScore) {
                best = backend;
                bestScore = score;
            }
        }
        return best;
    }

    private static boolean hasLessLoad(Backend one, Backend other) {
        return (long) one.openRequests() * other.spec.weight() < (long) other.openRequests() * one.spec.weight();
    }

    private final class Rotation {
        private int position;
        private int takenHere;

        Rotation(Loop loop) {
            position = loop.index() % backends.size();
        }

        /** Looks from the one that is next in order, so that equal loads are settled by weight too. */
        @Nullable
        Backend choose(Method method, Predicate<Backend> eligible) {
            int best = -1;
            for (int step = 0; step < backends.size(); step++) {
                int index = (position + step) % backends.size();
                Backend backend = backends.get(index);
                if (eligible.test(backend) && (best < 0 || hasLessLoad(backend, backends.get(best)))) best = index;
                if (best >= 0 && method == Method.ROUND_ROBIN) break;
            }
            if (best < 0) return null;
            takenHere = best == position ? takenHere + 1 : 1;
            position = best;
            if (takenHere == backends.get(best).spec.weight()) {
                position = (best + 1) % backends.size();
                takenHere = 0;
            }
            return backends.get(best);
        }
    }
}
