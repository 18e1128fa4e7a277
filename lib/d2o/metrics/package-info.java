/** What a server counts, for Prometheus and for the status page. */
@NullMarked
package d2o.metrics;

import org.jspecify.annotations.NullMarked;
