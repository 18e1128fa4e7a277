package d2o.core.trace;

import d2o.core.Exchange;
import d2o.core.Fetcher;
import d2o.http.Request;
import d2o.http.Url;
import d2o.loop.Loop;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Attached to a traced exchange: the parent of the spans of whatever it fetches. */
public record CurrentSpan(Span span) {
    public static @Nullable Span of(Exchange exchange) {
        CurrentSpan current = exchange.attachment(CurrentSpan.class);
        return current == null ? null : current.span();
    }

    /** As {@link Span#around}; without tracing, {@code fetcher} itself. Use it below the cache. */
    public static Fetcher around(Exchange exchange, Fetcher fetcher, @Nullable Url destination) {
        Span span = of(exchange);
        return span == null ? fetcher : around(() -> span, fetcher, destination);
    }

    /** For a caller that is not on the loop, where {@code parent} is asked. */
    public static Fetcher around(Supplier<@Nullable Span> parent, Fetcher fetcher, @Nullable Url destination) {
        return new Fetcher() {
            @Override
            public Call fetch(Loop loop, Request request, Listener listener) {
                Span span = parent.get();
                return (span == null ? fetcher : span.around(fetcher, destination)).fetch(loop, request, listener);
            }

            @Override
            public String context() {
                return fetcher.context();
            }
        };
    }

    /** Makes {@code span} the parent of the subrequests that {@code fetcher} starts for {@code exchange}. */
    public static Fetcher within(Supplier<@Nullable Span> span, Exchange exchange, Fetcher fetcher) {
        return (loop, request, listener) -> {
            CurrentSpan own = exchange.attachment(CurrentSpan.class);
            Span inner = own == null ? null : span.get();
            if (own == null || inner == null) return fetcher.fetch(loop, request, listener);
            exchange.attach(new CurrentSpan(inner));
            try {
                return fetcher.fetch(loop, request, listener);
            } finally {
                exchange.attach(own);
            }
        };
    }
}
