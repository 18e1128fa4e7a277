package d2o.handler.esi;

import java.time.Duration;
import java.util.List;

/**
 * The options of {@code ESI.new}, which {@code docs/esi.md} describes.
 *
 * @param types in lower case, as are {@code hosts} and {@code credentials}
 */
public record EsiOptions(
        List<String> types,
        boolean requireControl,
        boolean cookies,
        List<String> hosts,
        List<String> credentials,
        Duration timeout,
        long maxDepth,
        long maxIncludes,
        long maxFragmentBytes,
        long maxPageBytes) {
    private static final long MIN_MARKUP_BYTES = 1 << 20;

    /** How much parsed markup may be kept at once. A low limit on fragments must not rule out an ordinary template. */
    long maxMarkupBytes() {
        return Math.max(maxPageBytes, MIN_MARKUP_BYTES);
    }
}
