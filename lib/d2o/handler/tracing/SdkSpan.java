package d2o.handler.tracing;

import d2o.core.Fetcher;
import d2o.core.trace.Span;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Url;
import d2o.loop.Loop;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A span of OpenTelemetry's SDK. One that is not sampled records nothing, but still has ids to pass on. */
final class SdkSpan implements Span {
    static final String STATUS = "http.response.status_code";

    private static final Set<String> METHODS =
            Set.of("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE", "QUERY");
    private static final int MAX_PATH = 512;

    private final Tracer tracer;
    private final Loop loop;
    private final io.opentelemetry.api.trace.Span span;

    SdkSpan(Tracer tracer, Loop loop, Context parent, SpanKind kind, String name, long began) {
        this.tracer = tracer;
        this.loop = loop;
        this.span = tracer.spanBuilder(name)
                .setParent(parent)
                .setSpanKind(kind)
                .setStartTimestamp(loop.clock().at(began))
                .startSpan();
    }

    /** Receivers group spans by name, so a client must not be able to invent one. */
    static String methodName(Request request) {
        return METHODS.contains(request.method()) ? request.method() : "HTTP";
    }

    @Override
    public SdkSpan child(String name, long began) {
        return new SdkSpan(tracer, loop, context(), SpanKind.INTERNAL, name, began);
    }

    @Override
    public void set(String key, Object value) {
        switch (value) {
            case Long number -> span.setAttribute(key, number);
            case Double number -> span.setAttribute(key, number);
            case Boolean flag -> span.setAttribute(key, flag);
            default -> span.setAttribute(key, value.toString());
        }
    }

    @Override
    public void end(@Nullable String error, long ended) {
        if (error != null) span.setStatus(StatusCode.ERROR).setAttribute("error.type", error);
        span.end(loop.clock().at(ended));
    }

    @Override
    public String traceId() {
        return span.getSpanContext().getTraceId();
    }

    @Override
    public Fetcher around(Fetcher fetcher, @Nullable Url destination) {
        return (on, request, listener) -> {
            var call = new SdkSpan(tracer, on, context(), SpanKind.CLIENT, methodName(request), System.nanoTime());
            return new TracedCall(call, destination, listener).start(fetcher, on, request);
        };
    }

    /** The query is left out, as it may hold secrets. */
    void describe(Request request) {
        String path = request.target().rawPath();
        set("http.request.method", METHODS.contains(request.method()) ? request.method() : "_OTHER");
        set("url.path", Octets.toTextOrLatin1(path.substring(0, Math.min(path.length(), MAX_PATH))));
    }

    boolean isRecording() {
        return span.isRecording();
    }

    Context context() {
        return Context.root().with(span);
    }
}
