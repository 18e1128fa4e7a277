package d2o.handler.tracing;

import d2o.config.Directive;
import d2o.config.Feature;
import d2o.config.Level;
import d2o.config.Node;
import d2o.config.Scope;
import d2o.core.CoreSettings;
import d2o.core.Exchange;
import d2o.core.ExchangeObserver;
import d2o.core.service.Service;
import d2o.core.trace.Span;
import d2o.core.trace.Tracer;
import d2o.loop.Loop;
import d2o.loop.Platform;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The {@code tracing} directive. OpenTelemetry is loaded only when a config that has it starts. */
public final class Tracing implements Service, ExchangeObserver, Tracer {
    public static final Feature FEATURE = Feature.of(
            "Tracing",
            Directive.named("tracing")
                    .at(Level.GLOBAL)
                    .doc("Sends a span for each request, subrequest and upstream call to an OpenTelemetry receiver; see"
                            + " [Metrics](metrics.md#tracing). Give its OTLP/HTTP URL, or a mapping of `endpoint`,"
                            + " `service-name` (`d2o`), `sample-ratio` (1) and `headers`. Default: `OFF`.")
                    .example("tracing: {endpoint: \"http://127.0.0.1:4318\", sample-ratio: 0.1}")
                    .does(Directive.Phase.SETTINGS, Tracing::configure));

    private final TracingOptions options;
    private volatile @Nullable RequestSpans spans;

    private Tracing(TracingOptions options) {
        this.options = options;
    }

    private static void configure(Node node, Scope global) {
        if (global.get(SETTING).isPresent()) throw node.error("a config can have only one");
        if (node.isFlag() && !node.flag()) return;
        Tracing tracing = global.services().add(new Tracing(TracingOptions.parse(node)));
        global.set(SETTING, Optional.of(tracing));
        global.append(CoreSettings.OBSERVERS, tracing);
    }

    @Override
    public void start(Platform platform) {
        spans = new RequestSpans(options, platform);
    }

    @Override
    public void started(Exchange exchange) {
        RequestSpans running = spans;
        if (running != null) running.startRequest(exchange);
    }

    @Override
    public void subrequestStarted(Exchange subrequest) {
        RequestSpans.startSubrequest(subrequest);
    }

    /** Each span ends with its exchange. */
    @Override
    public void ended(Exchange exchange) {}

    @Override
    public @Nullable Span startTrace(Loop loop, String name, long began) {
        RequestSpans running = spans;
        return running == null ? null : running.startTrace(loop, name, began);
    }

    @Override
    public void close() {
        RequestSpans running = spans;
        if (running != null) running.close();
    }
}
