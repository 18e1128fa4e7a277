package d2o.metrics;

import java.util.List;

/**
 * Declares a metric, in Prometheus's terms. A feature keeps its declarations as constants beside its code.
 *
 * @param labels their names. The values come from the config or the code, never from a client, which bounds them.
 */
public record Metric(Type type, String name, String help, List<String> labels) {
    public enum Type {
        COUNTER,
        GAUGE,
        HISTOGRAM
    }

    /** @param name ends in {@code _total} */
    public static Metric counter(String name, String help, String... labels) {
        return new Metric(Type.COUNTER, name, help, List.of(labels));
    }

    public static Metric gauge(String name, String help, String... labels) {
        return new Metric(Type.GAUGE, name, help, List.of(labels));
    }

    public static Metric histogram(String name, String help, String... labels) {
        return new Metric(Type.HISTOGRAM, name, help, List.of(labels));
    }

    /** The name without a counter's suffix. No two metrics may have the same. */
    public String baseName() {
        return name.endsWith("_total") ? name.substring(0, name.length() - "_total".length()) : name;
    }
}
