package d2o.client;

import d2o.http.Authority;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One loop's part of {@code proxy.max-connections}, counting connections that are still being made. A backend may hold
 * three times as many as are still free. So one that stalls takes three quarters at most, the next three quarters of the
 * rest, and a healthy one finds room.
 */
final class ConnectionBudget {
    private static final long HELD_PER_FREE = 3;

    private final Map<Authority, Integer> held = new HashMap<>();
    private int total;

    /** Null if one more connection may be made, which {@link #release} must then follow. Otherwise it says why not. */
    @Nullable
    String tryTake(Authority backend, int limit) {
        int free = limit - total;
        if (free <= 0) return "this loop has used its part of proxy.max-connections";
        if (held.getOrDefault(backend, 0) >= HELD_PER_FREE * free) {
            return "this backend has used its share of proxy.max-connections";
        }
        held.merge(backend, 1, Integer::sum);
        total++;
        return null;
    }

    void release(Authority backend) {
        held.computeIfPresent(backend, (_, count) -> count == 1 ? null : count - 1);
        total--;
    }
}
