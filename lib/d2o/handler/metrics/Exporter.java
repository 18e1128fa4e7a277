package d2o.handler.metrics;

import d2o.core.service.Service;
import d2o.core.service.Services;
import d2o.loop.Loop;
import d2o.loop.Platform;
import d2o.metrics.Collector;
import d2o.metrics.Metric;
import d2o.metrics.Metrics;
import d2o.os.Installation;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Gathers the metrics of the server and of one config's services, off the loops and one scrape at a time. */
final class Exporter implements Service {
    private static final Metric BUILD = Metric.gauge("d2o_build_info", "Always 1.", "version");

    private final Services services;
    private @Nullable Metrics exported;
    private @Nullable CompletableFuture<byte[]> latest;

    Exporter(Services services) {
        this.services = services;
    }

    @Override
    public void start(Platform platform) {
        exported = platform.metrics();
        exported.countExporter(1);
    }

    /** Scrapes that arrive together share one result, so that a flood of them takes one thread and one buffer. */
    synchronized CompletableFuture<byte[]> scrape(Loop loop) {
        if (latest != null && !latest.isDone()) return latest;
        CompletableFuture<byte[]> result = new CompletableFuture<>();
        latest = result;
        var text = loop.offload(() -> collect(loop.platform().metrics()));
        text.addListener(_ -> {
            if (text.isSuccess()) result.complete(text.getNow());
            else result.completeExceptionally(text.cause());
        });
        return result;
    }

    @Override
    public void close() {
        if (exported != null) exported.countExporter(-1);
        exported = null;
    }

    private byte[] collect(Metrics metrics) {
        Exposition exposition = new Exposition();
        exposition.add(BUILD, 1, Installation.VERSION);
        metrics.collect(exposition);
        services.inRole(Collector.class).forEach(collector -> collector.collect(exposition));
        return exposition.toText();
    }
}
