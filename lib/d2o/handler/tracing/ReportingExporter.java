package d2o.handler.tracing;

import d2o.loop.ErrorLog;
import d2o.loop.Platform;
import d2o.metrics.Metric;
import io.opentelemetry.exporter.internal.FailedExportException;
import io.opentelemetry.exporter.otlp.http.trace.OtlpHttpSpanExporter;
import io.opentelemetry.sdk.common.CompletableResultCode;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.util.Collection;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Sends spans by OTLP, counts them, and says in the error log when that stops and starts working. */
final class ReportingExporter implements SpanExporter {
    private static final Metric SPANS = Metric.counter(
            "d2o_trace_spans_total", "Spans that were sent to the receiver, or lost on the way.", "result");

    /** The SDK would print a stack trace for each failure, and a line for each malformed header from a client. */
    private static final Logger SDK_LOG = Logger.getLogger("io.opentelemetry");

    private final SpanExporter otlp;
    private final String endpoint;
    private final ErrorLog log;
    private final LongAdder sent;
    private final LongAdder lost;
    private final AtomicBoolean failing = new AtomicBoolean();

    ReportingExporter(TracingOptions options, Platform platform) {
        SDK_LOG.setLevel(Level.OFF);
        endpoint = options.endpoint();
        otlp = OtlpHttpSpanExporter.builder()
                .setEndpoint(endpoint)
                .setHeaders(options::headers)
                .build();
        log = platform.errorLog();
        sent = platform.metrics().counts(SPANS).labels("sent");
        lost = platform.metrics().counts(SPANS).labels("lost");
    }

    @Override
    public CompletableResultCode export(Collection<SpanData> spans) {
        int count = spans.size();
        CompletableResultCode result = otlp.export(spans);
        return result.whenComplete(() -> {
            (result.isSuccess() ? sent : lost).add(count);
            if (failing.getAndSet(!result.isSuccess()) != result.isSuccess()) return;
            log.log(
                    result.isSuccess()
                            ? "tracing: " + endpoint + " takes spans again"
                            : "tracing: cannot send spans to " + endpoint + ": " + reason(result));
        });
    }

    @Override
    public CompletableResultCode flush() {
        return otlp.flush();
    }

    @Override
    public CompletableResultCode shutdown() {
        return otlp.shutdown();
    }

    private static String reason(CompletableResultCode result) {
        if (result.getFailureThrowable() instanceof FailedExportException.HttpExportException failure) {
            var response = failure.getResponse();
            return response == null ? String.valueOf(failure.getCause()) : "status " + response.getStatusCode();
        }
        return String.valueOf(result.getFailureThrowable());
    }
}
