package d2o.handler.tracing;

import d2o.testing.Await;
import d2o.testing.MockBackend;
import io.opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.trace.v1.Span;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;

/** Takes OTLP over HTTP, and decodes it with the classes that OpenTelemetry generates from the protocol's schema. */
final class OtlpReceiver implements AutoCloseable {
    record Received(String trace, String id, String parent, String service, Span span) {
        Map<String, String> attributes() {
            return texts(span.getAttributesList());
        }
    }

    volatile int status = 200;

    private final Queue<Received> spans = new ConcurrentLinkedQueue<>();
    final MockBackend http = MockBackend.start(connection -> {
        while (true) {
            add(ExportTraceServiceRequest.parseFrom(connection.readBody(connection.readHead())));
            connection.send("HTTP/1.1 " + status + " X\r\ncontent-length: 0\r\n\r\n");
        }
    });

    List<Received> all() {
        return List.copyOf(spans);
    }

    /** The spans of one trace, in the order of their ends. */
    List<Received> await(String trace, int count) {
        Await.until(
                () -> count + " spans of " + trace + " in " + spans,
                () -> of(trace).size() >= count);
        return of(trace);
    }

    List<Received> of(String trace) {
        return spans.stream().filter(span -> span.trace().equals(trace)).toList();
    }

    @Override
    public void close() {
        http.close();
    }

    private void add(ExportTraceServiceRequest request) {
        HexFormat hex = HexFormat.of();
        for (var resource : request.getResourceSpansList()) {
            String service = texts(resource.getResource().getAttributesList()).get("service.name");
            resource.getScopeSpansList().stream()
                    .flatMap(scope -> scope.getSpansList().stream())
                    .forEach(span -> spans.add(new Received(
                            hex.formatHex(span.getTraceId().toByteArray()),
                            hex.formatHex(span.getSpanId().toByteArray()),
                            hex.formatHex(span.getParentSpanId().toByteArray()),
                            service,
                            span)));
        }
    }

    private static Map<String, String> texts(List<KeyValue> attributes) {
        return attributes.stream()
                .collect(Collectors.toMap(
                        KeyValue::getKey,
                        each -> each.getValue().hasIntValue()
                                ? Long.toString(each.getValue().getIntValue())
                                : each.getValue().getStringValue()));
    }
}
