package d2o.metrics;

/** Has figures that are worked out when they are asked for. A scrape asks each service of its config that is one. */
@FunctionalInterface
public interface Collector {
    /** Called off the event loops, perhaps by two threads at once. */
    void collect(Samples samples);
}
