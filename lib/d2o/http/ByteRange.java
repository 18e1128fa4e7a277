package d2o.http;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A part of some content that a client asked for. Both ends are inside it. */
public record ByteRange(long first, long last) {
    private static final String UNIT = "bytes=";
    private static final int MAX_RANGES = 100;
    private static final Pattern SPEC = Pattern.compile("(\\d*+)-(\\d*+)");

    /**
     * The ranges of a {@code range} header that lie inside the content: none if it is malformed. Null if the header is to
     * be ignored, because its unit is unknown or it would cost more than the whole content (RFC 9110, 14.2).
     */
    public static @Nullable List<ByteRange> parse(String header, long size) {
        if (!header.regionMatches(true, 0, UNIT, 0, UNIT.length())) return null;
        String[] specs = header.substring(UNIT.length()).split(",", MAX_RANGES + 1);
        if (specs.length > MAX_RANGES) return null;
        List<ByteRange> ranges = new ArrayList<>(specs.length);
        for (String spec : specs) {
            if (spec.isBlank()) continue;
            Matcher ends = SPEC.matcher(spec.strip());
            if (!ends.matches()) return List.of();
            boolean isSuffix = ends.group(1).isEmpty();
            if (isSuffix && ends.group(2).isEmpty()) return List.of();
            long first = isSuffix ? Math.max(0, size - number(ends.group(2))) : number(ends.group(1));
            long last = isSuffix || ends.group(2).isEmpty() ? Long.MAX_VALUE : number(ends.group(2));
            if (last < first) return List.of();
            if (first < size) ranges.add(new ByteRange(first, Math.min(last, size - 1)));
        }
        return ranges.stream().mapToLong(ByteRange::length).sum() > size ? null : ranges;
    }

    public long length() {
        return last - first + 1;
    }

    public String contentRange(long size) {
        return "bytes " + first + "-" + last + "/" + size;
    }

    private static long number(String digits) {
        try {
            return Long.parseLong(digits);
        } catch (NumberFormatException _) {
            return Long.MAX_VALUE; // Too many digits: past the end of any content.
        }
    }
}
