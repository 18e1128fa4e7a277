package d2o.handler.tracing;

import d2o.http.Headers;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.context.propagation.TextMapPropagator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads and writes {@code traceparent} and {@code tracestate} (W3C Trace Context). */
final class TraceHeaders implements TextMapGetter<Headers> {
    private static final TextMapPropagator W3C = W3CTraceContextPropagator.getInstance();
    private static final TraceHeaders GETTER = new TraceHeaders();

    private TraceHeaders() {}

    /** The invalid context, if there is none or it is malformed. */
    static SpanContext read(Headers headers) {
        return Span.fromContext(W3C.extract(Context.root(), headers, GETTER)).getSpanContext();
    }

    /** A copy of {@code headers} that names the span of {@code context} as the parent. */
    static Headers naming(Context context, Headers headers) {
        Headers copy = headers.copy();
        W3C.fields().forEach(copy::remove);
        W3C.inject(context, copy, (_, name, value) -> copy.add(name, value));
        return copy;
    }

    @Override
    public Iterable<String> keys(Headers headers) {
        return W3C.fields();
    }

    /** Several lines are one list, which makes a repeated {@code traceparent} malformed. */
    @Override
    public @Nullable String get(@Nullable Headers headers, String name) {
        List<String> lines = headers == null ? List.of() : headers.getAll(name);
        return lines.isEmpty() ? null : String.join(",", lines);
    }
}
