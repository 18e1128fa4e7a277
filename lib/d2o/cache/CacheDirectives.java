package d2o.cache;

import d2o.config.Directive;
import d2o.config.Directive.Phase;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Fetcher;
import d2o.core.settings.Setting;

/** The directives of the cache. */
public final class CacheDirectives {
    private static final long HEAP_BYTES = Runtime.getRuntime().maxMemory();
    private static final long MIN_BYTES = 64 * 1024;
    private static final long LARGEST_RESPONSE = 1L << 30;

    private static final Setting<Long> MAX_BYTES = Setting.withDefault(Math.min(256L << 20, HEAP_BYTES / 8));
    private static final Setting<Long> MAX_RESPONSE_BYTES = Setting.withDefault(8L << 20);

    public static final Feature FEATURE = Feature.of(
            "Cache",
            Directive.named("cache")
                    .doc("Makes the reverse proxy and FastCGI a [shared cache](cache.md). The handlers ahead of them"
                            + " still run for every request. Default: `OFF`.")
                    .example("cache: ON")
                    .does(Phase.AFTER_SETTINGS, CacheDirectives::enable),
            Directive.named("cache.max-bytes")
                    .at(Level.GLOBAL)
                    .doc("How much memory the stored responses may take, up to half of Java's heap. Default: an eighth"
                            + " of the heap, and at most 268435456 (256 MiB).")
                    .example("cache.max-bytes: 33554432")
                    .sets(MAX_BYTES, CacheDirectives::parseMaxBytes),
            Directive.named("cache.max-response-bytes")
                    .at(Level.GLOBAL)
                    .doc("A response with more content than this passes through without being stored. At most a"
                            + " quarter of `cache.max-bytes` counts. Default: 8388608 (8 MiB).")
                    .example("cache.max-response-bytes: 1048576")
                    .sets(MAX_RESPONSE_BYTES, node -> node.longBetween(0, LARGEST_RESPONSE)));

    private CacheDirectives() {}

    static long maxBytes(Scope global) {
        return global.get(MAX_BYTES);
    }

    static long maxResponseBytes(Scope global) {
        return Math.min(global.get(MAX_RESPONSE_BYTES), maxBytes(global) / 4);
    }

    private static void enable(Node node, Scope scope) {
        scope.set(Fetcher.DECORATOR, node.flag() ? HttpCache.of(scope)::decorate : Fetcher.DECORATOR.defaultValue());
    }

    private static long parseMaxBytes(Node node) {
        long bytes = node.longBetween(MIN_BYTES, Long.MAX_VALUE);
        if (bytes <= HEAP_BYTES / 2) return bytes;
        throw node.error("this is more than half of Java's heap of " + HEAP_BYTES + " bytes")
                .withHint("lower it, or enlarge the heap with JAVA_OPTS=-Xmx...");
    }
}
