package d2o.upstream;

import d2o.config.Attributes;
import d2o.config.Node;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a config says of one upstream, named or inline.
 *
 * @param maxRequests how many requests one backend may have open, over all loops
 */
record UpstreamOptions(
        List<BackendSpec> backends,
        LoadBalancer.Method balancer,
        @Nullable HashKey hashKey,
        @Nullable HealthCheck health,
        @Nullable Ejection ejection,
        RetryPolicy retry,
        int maxRequests,
        Queue queue) {

    /** When failing requests take a backend out, and for how long: at first, and at most. */
    record Ejection(int failures, Duration time, Duration maxTime) {
        static final Ejection DEFAULT = new Ejection(5, Duration.ofSeconds(1), Duration.ofSeconds(16));

        private static @Nullable Ejection parse(Node node) {
            if (!node.isMapping()) return node.flag() ? DEFAULT : null;
            Attributes keys = node.attributes("failures", "time", "max-time");
            Duration time = seconds(keys, "time", DEFAULT.time);
            Duration maxTime = seconds(keys, "max-time", time.compareTo(DEFAULT.maxTime) > 0 ? time : DEFAULT.maxTime);
            if (maxTime.compareTo(time) < 0) throw keys.require("max-time").expected("at least as long as `time`");
            return new Ejection(count(keys, "failures", DEFAULT.failures), time, maxTime);
        }
    }

    /** How many requests may wait while all backends are at their limit, and for how long. */
    record Queue(int length, Duration timeout) {
        static final Queue DEFAULT = new Queue(100, Duration.ofSeconds(1));

        private static Queue parse(Node node) {
            if (!node.isMapping()) return node.flag() ? DEFAULT : new Queue(0, DEFAULT.timeout);
            Attributes keys = node.attributes("length", "timeout");
            return new Queue(
                    keys.get("length").map(value -> value.intAtLeast(0)).orElse(DEFAULT.length),
                    seconds(keys, "timeout", DEFAULT.timeout));
        }
    }

    static UpstreamOptions of(List<BackendSpec> backends) {
        return new UpstreamOptions(
                backends,
                LoadBalancer.Method.ROUND_ROBIN,
                null,
                null,
                Ejection.DEFAULT,
                RetryPolicy.DEFAULT,
                Integer.MAX_VALUE,
                Queue.DEFAULT);
    }

    /** Reads one backend, a list of them, or a mapping with {@code backends}. */
    static UpstreamOptions parse(Node node) {
        if (!node.isMapping()
                || node.entries().stream().anyMatch(entry -> entry.key().is("url")))
            return of(BackendSpec.parseList(node));
        Attributes keys = node.attributes(
                "backends", "balancer", "hash-key", "health", "ejection", "retry", "max-requests", "queue");
        if (keys.get("queue").isPresent() && keys.get("max-requests").isEmpty())
            throw keys.require("queue").error("requests queue only under a limit, so set max-requests too");
        return new UpstreamOptions(
                BackendSpec.parseList(keys.require("backends")),
                keys.get("balancer")
                        .map(name -> name.choice(LoadBalancer.Method.class))
                        .orElse(LoadBalancer.Method.ROUND_ROBIN),
                keys.get("hash-key").map(HashKey::parse).orElse(null),
                keys.get("health").map(HealthCheck::parse).orElse(null),
                keys.get("ejection").isPresent() ? Ejection.parse(keys.require("ejection")) : Ejection.DEFAULT,
                keys.get("retry").map(RetryPolicy::parse).orElse(RetryPolicy.DEFAULT),
                count(keys, "max-requests", Integer.MAX_VALUE),
                keys.get("queue").map(Queue::parse).orElse(Queue.DEFAULT));
    }

    static int count(Attributes keys, String name, int otherwise) {
        return keys.get(name).map(value -> value.intAtLeast(1)).orElse(otherwise);
    }

    static Duration seconds(Attributes keys, String name, Duration otherwise) {
        Duration seconds = keys.get(name).map(Node::seconds).orElse(otherwise);
        if (seconds.toMillis() == 0) throw keys.require(name).expected("at least 0.001 seconds");
        return seconds;
    }
}
