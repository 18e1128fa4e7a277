package d2o.metrics;

/** Receives the present value of each series. The labels' values are in the order of their declaration. */
public interface Samples {
    void add(Metric metric, double value, String... labels);

    void add(Metric metric, Histogram histogram, String... labels);
}
