package d2o.handler.tracing;

import static java.util.concurrent.TimeUnit.SECONDS;

import d2o.core.Connection.Address;
import d2o.core.Exchange;
import d2o.core.ForwardedHeaders;
import d2o.core.Timeline.Step;
import d2o.core.trace.CurrentSpan;
import d2o.http.Failure;
import d2o.http.Octets;
import d2o.http.Request;
import d2o.http.Response;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.os.Installation;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.SpanLimits;
import io.opentelemetry.sdk.trace.export.BatchSpanProcessor;
import io.opentelemetry.sdk.trace.samplers.Sampler;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** The SDK of one config, and the spans of its exchanges, with the attributes of OpenTelemetry's HTTP conventions. */
final class RequestSpans {
    private static final int MAX_QUEUED = 8192;
    private static final int MAX_ATTRIBUTES = 32;
    private static final int MAX_VALUE_LENGTH = 512;
    private static final Duration EXPORT_INTERVAL = Duration.ofSeconds(1);
    private static final int FLUSH_SECONDS = 3;

    private final SdkTracerProvider provider;
    private final Tracer tracer;
    private final double sampleRatio;

    RequestSpans(TracingOptions options, Platform platform) {
        sampleRatio = options.sampleRatio();
        provider = SdkTracerProvider.builder()
                .setResource(Resource.getDefault().toBuilder()
                        .put("service.name", options.serviceName())
                        .build())
                .setSampler(Sampler.parentBased(Sampler.traceIdRatioBased(sampleRatio)))
                .setSpanLimits(SpanLimits.builder()
                        .setMaxNumberOfAttributes(MAX_ATTRIBUTES)
                        .setMaxAttributeValueLength(MAX_VALUE_LENGTH)
                        .build())
                .addSpanProcessor(BatchSpanProcessor.builder(new ReportingExporter(options, platform))
                        .setMaxQueueSize(MAX_QUEUED)
                        .setScheduleDelay(EXPORT_INTERVAL)
                        .build())
                .build();
        tracer = provider.get("d2o", Installation.VERSION);
    }

    SdkSpan startTrace(Loop loop, String name, long began) {
        return new SdkSpan(tracer, loop, Context.root(), SpanKind.INTERNAL, name, began);
    }

    void startRequest(Exchange exchange) {
        Request request = exchange.request();
        String name = (SdkSpan.methodName(request) + " " + pathKey(exchange)).strip();
        long began = exchange.timeline().at(Step.REQUEST_BEGIN).orElseGet(System::nanoTime);
        SdkSpan span = new SdkSpan(tracer, exchange.loop(), parentOf(exchange), SpanKind.SERVER, name, began);
        follow(exchange, span);
        if (!span.isRecording()) return;
        if (!pathKey(exchange).isEmpty()) span.set("http.route", pathKey(exchange));
        span.set("url.scheme", request.scheme());
        span.set("network.protocol.version", request.version().text().replaceFirst("HTTP/", ""));
        span.set("d2o.unique_id", exchange.uniqueId());
        Address peer = exchange.connection().remote();
        if (peer != null) span.set("network.peer.address", peer.host());
        String agent = request.headers().get("user-agent");
        if (agent != null) span.set("user_agent.original", Octets.toTextOrLatin1(agent));
    }

    static void startSubrequest(Exchange subrequest) {
        if (CurrentSpan.of(subrequest) instanceof SdkSpan parent) {
            follow(subrequest, parent.child("subrequest", System.nanoTime()));
        }
    }

    /** Sends what is left, unless the receiver is slow. */
    void close() {
        provider.shutdown().join(FLUSH_SECONDS, SECONDS);
    }

    private static void follow(Exchange exchange, SdkSpan span) {
        exchange.attach(new CurrentSpan(span));
        if (!span.isRecording()) return;
        Request request = exchange.request();
        span.describe(request);
        span.set("server.address", exchange.url().authority().host());
        exchange.onEnd(() -> end(exchange, span));
    }

    /** A client that leaves, or that gets a 4xx, is no error of the server's. */
    private static void end(Exchange exchange, SdkSpan span) {
        Response response = exchange.outcome().response();
        Throwable cause = exchange.outcome().endCause();
        String error = null;
        if (response != null) span.set(SdkSpan.STATUS, (long) response.status());
        if (response != null && response.status() >= 500) error = Integer.toString(response.status());
        else if (cause != null && Failure.of(cause).side() != Failure.Side.CLIENT)
            error = Failure.of(cause).summary();
        String handler = exchange.routing().handlerName();
        if (!handler.isEmpty()) span.set("d2o.handler", handler);
        span.end(error, System.nanoTime());
    }

    private static String pathKey(Exchange exchange) {
        return Octets.toText(exchange.routing().firstPathKey());
    }

    /** Any client may name its trace, but only a trusted proxy can have more recorded than {@code sample-ratio}. */
    private Context parentOf(Exchange exchange) {
        SpanContext sent = TraceHeaders.read(exchange.request().headers());
        if (!sent.isValid()) return Context.root();
        boolean declined = sent.isSampled()
                && ThreadLocalRandom.current().nextDouble() >= sampleRatio
                && !ForwardedHeaders.isFromTrustedProxy(exchange);
        SpanContext parent = declined
                ? SpanContext.createFromRemoteParent(
                        sent.getTraceId(), sent.getSpanId(), TraceFlags.getDefault(), sent.getTraceState())
                : sent;
        return Context.root().with(Span.wrap(parent));
    }
}
