package d2o.handler.file;

import static org.assertj.core.api.Assertions.assertThat;

import d2o.http.ByteRange;
import d2o.testing.FuzzTarget;
import java.util.List;

/** Ranges lie inside the file, and together are no larger than it. */
public final class RangeFuzzing implements FuzzTarget {
    @Override
    public List<String> seeds() {
        return List.of("bytes=0-0", "bytes=-5, 7-, ,2-3", "BYTES=99999999999999999999-", "bytes=0-,0-,0-", "items=1-2");
    }

    @Override
    public void check(String input) {
        for (long size : List.of(0L, 1L, 1000L, 1L << 50)) {
            List<ByteRange> ranges = ByteRange.parse(input, size);
            if (ranges == null) continue;
            long total = 0;
            for (ByteRange range : ranges) {
                assertThat(range.first()).isBetween(0L, range.last());
                assertThat(range.last()).isLessThan(size);
                total = Math.addExact(total, range.length());
            }
            assertThat(total).isLessThanOrEqualTo(size);
        }
    }
}
