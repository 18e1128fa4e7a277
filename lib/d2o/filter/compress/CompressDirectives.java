package d2o.filter.compress;

import d2o.config.Directive;
import d2o.config.Directive.Phase;
import d2o.config.Feature;
import d2o.config.MimeTypes;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.Filter;
import d2o.core.settings.Setting;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;

/** The directives that compress responses. */
public final class CompressDirectives {
    private static final Setting<Map<ContentCoding, Integer>> QUALITIES = Setting.withDefault(Map.of());
    private static final Setting<Long> MINIMUM_SIZE = Setting.withDefault(100L);

    public static final Feature FEATURE = Feature.of(
                    "Compression",
                    Directive.named("compress")
                            .doc("Compresses responses of compressible types as they are sent. Give `ON`, a list of"
                                    + " `br`, `zstd` and `gzip` (preferred in this order), or a mapping of them to"
                                    + " qualities, which are otherwise 1, 3 and 1. Default: `OFF`.")
                            .example("compress: {br: 4, gzip: 6}")
                            .does(Phase.SETTINGS, (node, scope) -> enable(qualities(node), node, scope)),
                    Directive.named("gzip")
                            .doc("`ON` is `compress: [gzip]`, and `OFF` is `compress: OFF`. Default: `OFF`.")
                            .example("gzip: ON")
                            .sets(
                                    QUALITIES,
                                    node -> node.flag()
                                            ? Map.of(ContentCoding.GZIP, ContentCoding.GZIP.defaultQuality)
                                            : Map.of()),
                    Directive.named("compress-minimum-size")
                            .doc("A response known to have fewer bytes than this is not compressed. Default: 100.")
                            .example("compress-minimum-size: 1024")
                            .sets(MINIMUM_SIZE, Node::bytes))
            .withFilter(CompressDirectives::filter);

    private CompressDirectives() {}

    private static Map<ContentCoding, Integer> qualities(Node node) {
        Map<ContentCoding, Integer> qualities = new EnumMap<>(ContentCoding.class);
        if (node.isMapping()) {
            for (Node.Entry entry : node.entries()) {
                ContentCoding coding = entry.key().choice(ContentCoding.class);
                if (!entry.overridden()) qualities.put(coding, quality(coding, entry.value()));
            }
        } else if (node.isSequence()) {
            for (Node item : node.items()) {
                ContentCoding coding = item.choice(ContentCoding.class);
                qualities.put(coding, coding.defaultQuality);
            }
        } else if (node.flag()) {
            for (ContentCoding coding : ContentCoding.values()) qualities.put(coding, coding.defaultQuality);
        }
        qualities.values().removeIf(quality -> quality < 0);
        return qualities;
    }

    /** -1 for {@code OFF}. */
    private static int quality(ContentCoding coding, Node node) {
        if (node.isFlag()) return node.flag() ? coding.defaultQuality : -1;
        return node.intBetween(0, coding.maxQuality);
    }

    private static void enable(Map<ContentCoding, Integer> qualities, Node node, Scope scope) {
        qualities.keySet().removeIf(coding -> {
            Throwable cause = coding.load();
            if (cause != null) scope.notice(node, coding.token() + " is not offered, as it cannot be loaded: " + cause);
            return cause != null;
        });
        scope.set(QUALITIES, Collections.unmodifiableMap(qualities));
    }

    private static Optional<Filter> filter(Scope scope) {
        if (scope.get(QUALITIES).isEmpty()) return Optional.empty();
        return Optional.of(
                new Compression(scope.get(QUALITIES), scope.get(MINIMUM_SIZE), scope.get(MimeTypes.SETTING)));
    }
}
