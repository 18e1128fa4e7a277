package d2o.handler.metrics;

import d2o.metrics.Histogram;
import d2o.metrics.Metric;
import d2o.metrics.Samples;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.instrumentation.jvm.JvmBufferPoolMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmClassLoadingMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmCompilationMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmRuntimeInfoMetric;
import io.prometheus.metrics.instrumentation.jvm.JvmThreadsMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot.HistogramDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One scrape: hands the samples to the Prometheus client, which adds the JVM's and writes the text. No other class uses
 * that library, so it is loaded at the first scrape. Samples with the same labels are summed.
 */
final class Exposition implements Samples {
    static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

    private static final PrometheusRegistry JVM = new PrometheusRegistry();

    // All but the count of allocated bytes, whose listener would run after each of a busy server's many collections.
    static {
        JvmBufferPoolMetrics.builder().register(JVM);
        JvmClassLoadingMetrics.builder().register(JVM);
        JvmCompilationMetrics.builder().register(JVM);
        JvmGarbageCollectorMetrics.builder().register(JVM);
        JvmMemoryMetrics.builder().register(JVM);
        JvmRuntimeInfoMetric.builder().register(JVM);
        JvmThreadsMetrics.builder().register(JVM);
        ProcessMetrics.builder().register(JVM);
    }

    private final Map<Metric, Map<Labels, Double>> numbers = new HashMap<>();
    private final Map<Metric, Map<Labels, List<Histogram>>> histograms = new HashMap<>();

    @Override
    public void add(Metric metric, double value, String... labels) {
        numbers.computeIfAbsent(metric, _ -> new HashMap<>()).merge(labels(metric, labels), value, Double::sum);
    }

    @Override
    public void add(Metric metric, Histogram histogram, String... labels) {
        histograms
                .computeIfAbsent(metric, _ -> new HashMap<>())
                .computeIfAbsent(labels(metric, labels), _ -> new ArrayList<>())
                .add(histogram);
    }

    byte[] toText() {
        List<MetricSnapshot> all = new ArrayList<>();
        numbers.forEach((metric, series) ->
                all.add(metric.type() == Metric.Type.COUNTER ? counter(metric, series) : gauge(metric, series)));
        histograms.forEach((metric, series) -> all.add(histogram(metric, series)));
        JVM.scrape().forEach(all::add);
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        try {
            PrometheusTextFormatWriter.create().write(text, new MetricSnapshots(all));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text.toByteArray();
    }

    /** The writer adds the suffix. */
    private static MetricSnapshot counter(Metric metric, Map<Labels, Double> series) {
        var counter = CounterSnapshot.builder().name(metric.baseName()).help(metric.help());
        series.forEach((labels, value) -> counter.dataPoint(
                CounterDataPointSnapshot.builder().labels(labels).value(value).build()));
        return counter.build();
    }

    private static MetricSnapshot gauge(Metric metric, Map<Labels, Double> series) {
        var gauge = GaugeSnapshot.builder().name(metric.name()).help(metric.help());
        series.forEach((labels, value) -> gauge.dataPoint(
                GaugeDataPointSnapshot.builder().labels(labels).value(value).build()));
        return gauge.build();
    }

    private static MetricSnapshot histogram(Metric metric, Map<Labels, List<Histogram>> series) {
        var histogram = HistogramSnapshot.builder().name(metric.name()).help(metric.help());
        series.forEach((labels, parts) -> histogram.dataPoint(HistogramDataPointSnapshot.builder()
                .labels(labels)
                .classicHistogramBuckets(buckets(parts))
                .sum(parts.stream().mapToDouble(Histogram::sum).sum())
                .build()));
        return histogram.build();
    }

    private static ClassicHistogramBuckets buckets(List<Histogram> parts) {
        double[] bounds = parts.getFirst().bounds();
        long[] total = new long[bounds.length];
        for (Histogram part : parts) {
            long[] counts = part.counts();
            Arrays.setAll(total, i -> total[i] + counts[i]);
        }
        return ClassicHistogramBuckets.of(bounds, total);
    }

    private static Labels labels(Metric metric, String[] values) {
        return Labels.of(metric.labels(), List.of(values));
    }
}
