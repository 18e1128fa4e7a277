package d2o.core.trace;

import d2o.core.Fetcher;
import d2o.http.Url;
import org.jspecify.annotations.Nullable;

/** One timed step of a trace. Confined to its loop, as the SDK takes locks. Times are in {@link System#nanoTime}. */
public interface Span {
    Span child(String name, long began);

    /** @param value a String, Long, Double or Boolean */
    void set(String key, Object value);

    /** @param error what went wrong, if anything */
    void end(@Nullable String error, long ended);

    /** 32 hexadecimal digits. */
    String traceId();

    /**
     * Gives each call of {@code fetcher} a child span, which it names to the other side in {@code traceparent}.
     *
     * @param destination null if an upstream chooses it
     */
    Fetcher around(Fetcher fetcher, @Nullable Url destination);
}
