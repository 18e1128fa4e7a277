package d2o.loop;

import io.netty.handler.codec.DateFormatter;
import io.netty.util.AsciiString;
import java.time.Instant;
import java.util.Date;

/**
 * Tells the time of day from a {@link System#nanoTime} that the caller has anyway, since asking the system costs 1% of a
 * small request. It is set by the system's clock each second, and so follows any change to that.
 */
public final class WallClock {
    private static final long SECOND_NANOS = 1_000_000_000;

    private long epochSecond;
    private long secondBegan = System.nanoTime() - SECOND_NANOS;
    private AsciiString httpDate = AsciiString.EMPTY_STRING;

    WallClock() {}

    public Instant at(long nanoTime) {
        catchUpWith(nanoTime);
        return Instant.ofEpochSecond(epochSecond, nanoTime - secondBegan);
    }

    /** The value for a {@code date} header. */
    public AsciiString httpDate(long now) {
        catchUpWith(now);
        return httpDate;
    }

    @SuppressWarnings("JavaUtilDate") // Netty's formatter takes nothing else.
    private void catchUpWith(long nanoTime) {
        if (nanoTime - secondBegan < SECOND_NANOS) return;
        Instant now = Instant.now();
        secondBegan = System.nanoTime() - now.getNano();
        epochSecond = now.getEpochSecond();
        httpDate = AsciiString.cached(DateFormatter.format(Date.from(now)));
    }
}
