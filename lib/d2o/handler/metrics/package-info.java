/** Serves the metrics in Prometheus's text format. */
@NullMarked
package d2o.handler.metrics;

import org.jspecify.annotations.NullMarked;
