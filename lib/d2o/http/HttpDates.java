package d2o.http;

import io.netty.handler.codec.DateFormatter;
import java.util.Date;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Reads the dates in header fields (RFC 9110, 5.6.7). */
public final class HttpDates {
    private HttpDates() {}

    /** The seconds since the epoch; empty if there is no text, or it is not a date. */
    public static OptionalLong seconds(@Nullable String text) {
        Date date = text == null ? null : DateFormatter.parseHttpDate(text);
        return date == null
                ? OptionalLong.empty()
                : OptionalLong.of(date.toInstant().getEpochSecond());
    }
}
