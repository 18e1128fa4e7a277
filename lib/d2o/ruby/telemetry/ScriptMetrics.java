package d2o.ruby.telemetry;

import d2o.loop.Platform;
import d2o.metrics.Family;
import d2o.metrics.Metrics;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;

/**
 * The metrics that the scripts of one config have declared. One that an earlier config declared alike keeps its values.
 * Any other takes that one's place, but only once this config serves, so that a reload that fails changes nothing.
 */
public final class ScriptMetrics {
    /** With the server's own. */
    private static final int MAX_METRICS = 500;

    private final Map<String, Family<?>> declared = new ConcurrentSkipListMap<>();
    private volatile boolean active;

    public void activate(Platform platform) {
        active = true;
        declared.values().forEach(platform.metrics()::put);
    }

    public void deactivate() {
        active = false;
    }

    /** The family that all loops share. Throws an {@link IllegalArgumentException} if there can be none like it. */
    Family<?> declare(Family<?> wanted, Metrics metrics) {
        String name = wanted.metric().baseName();
        Family<?> family = declared.get(name);
        if (family == null) {
            Family<?> earlier = metrics.find(wanted.metric());
            if (earlier == null && Math.max(metrics.size(), declared.size()) >= MAX_METRICS) {
                throw new IllegalArgumentException("a server can have " + MAX_METRICS + " metrics; use labels");
            }
            Family<?> first = earlier != null && earlier.isLike(wanted) ? earlier.declaredAs(wanted.metric()) : wanted;
            family = declared.computeIfAbsent(name, _ -> first);
            if (active) metrics.put(family);
        }
        if (family.isLike(wanted)) return family;
        throw new IllegalArgumentException(
                family.metric().name() + " is declared already, with another type, labels or buckets");
    }
}
